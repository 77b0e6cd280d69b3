//! Reduces what a template declares to what a host allows.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::{Ceiling, DomainList, Permission, Source};

/// How many entries of one list are read. It bounds the work and the diagnostics that a template can cause.
pub(super) const MAX_ENTRIES: usize = 64;

/// The most that the two policy headers may take together. Many HTTP clients stop at 16 KiB for all headers.
pub(super) const MAX_HEADER_BYTES: usize = 12 * 1024;

/// What one View may do: its template's declaration, less whatever is malformed or above the host's [`Ceiling`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    /// A sentence for each thing that was asked for and not granted.
    pub diagnostics: Vec<String>,
    pub(super) sources: BTreeSet<(DomainList, Source)>,
    pub(super) permissions: BTreeSet<Permission>,
    pub(super) strict: bool,
}

impl Grant {
    /// `ui` is a resource's `_meta.ui`, or `Null` if it has none.
    pub fn new(ui: &Value, ceiling: &Ceiling) -> Self {
        let mut grant = Self {
            diagnostics: Vec::new(),
            sources: BTreeSet::new(),
            permissions: BTreeSet::new(),
            strict: ceiling.strict,
        };
        for (key, entries) in grant.members(ui, "csp") {
            match DomainList::ALL.into_iter().find(|list| list.key() == key) {
                Some(list) => grant.add_list(list, entries, ceiling),
                None => grant.diagnostics.push(format!("csp: {} was ignored: there is no such list", quote(key))),
            }
        }
        for (key, request) in grant.members(ui, "permissions") {
            if let Err(reason) = grant.add_permission(key, request, ceiling) {
                grant.diagnostics.push(format!("permissions: {} was dropped: {reason}", quote(key)));
            }
        }
        grant
    }

    /// The granted entries of one list.
    pub fn sources(&self, list: DomainList) -> impl Iterator<Item = &Source> {
        self.sources.iter().filter(move |(of, _)| *of == list).map(|(_, source)| source)
    }

    /// `declared` (the `_meta.ui` that this grant was made from) as it is in force: `csp` and `permissions` hold what
    /// was granted, and `domain` and nulls are gone.
    pub fn granted_ui(&self, declared: &Value) -> Value {
        let mut ui = declared.as_object().cloned().unwrap_or_default();
        ui.retain(|key, value| !value.is_null() && !["csp", "permissions", "domain"].contains(&key.as_str()));
        ui.extend(declaration(&self.sources, &self.permissions));
        ui.into()
    }

    /// One phrase for each right, such as "connect to `https://api.example.com`" or "use the camera". Under one
    /// ceiling, two grants with the same phrases have the same headers.
    pub fn rights(&self) -> BTreeSet<String> {
        let network = self.sources.iter().map(|(list, source)| list.right(source));
        network.chain(self.permissions.iter().map(|permission| permission.right().to_owned())).collect()
    }

    /// The members of `ui[key]` that are not null, which is how many SDKs write an absent field.
    fn members<'a>(&mut self, ui: &'a Value, key: &str) -> Vec<(&'a String, &'a Value)> {
        if !ui[key].is_null() && !ui[key].is_object() {
            self.diagnostics.push(format!("{key} was ignored: it must be an object"));
        }
        ui[key].as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()).take(MAX_ENTRIES).collect()
    }

    fn add_list(&mut self, list: DomainList, entries: &Value, ceiling: &Ceiling) {
        let key = list.key();
        let Some(entries) = entries.as_array() else {
            return self.diagnostics.push(format!("{key} was ignored: it must be a list of origins"));
        };
        for entry in entries.iter().take(MAX_ENTRIES) {
            let Some(entry) = entry.as_str() else {
                self.diagnostics.push(format!("{key}: an entry was dropped: it is not a string"));
                continue;
            };
            if let Err(outcome) = self.add_entry(list, entry, ceiling) {
                self.diagnostics.push(format!("{key}: {} was {outcome}", quote(entry)));
            }
        }
        if entries.len() > MAX_ENTRIES {
            self.diagnostics.push(format!("{key}: entries after the first {MAX_ENTRIES} were dropped; use a wildcard"));
        }
    }

    /// An error says what became of an entry that was not granted whole.
    fn add_entry(&mut self, list: DomainList, entry: &str, ceiling: &Ceiling) -> Result<(), String> {
        let source: Source = entry.parse().map_err(|error| format!("dropped: {error}"))?;
        if let Some(objection) = ceiling.objection(&source) {
            return Err(format!("dropped: {objection}"));
        }
        let parts = ceiling.allowed_parts(&source);
        for part in &parts {
            let granted = (list, part.clone());
            if self.sources.insert(granted.clone()) && self.header_bytes() > MAX_HEADER_BYTES {
                self.sources.remove(&granted);
                return Err("dropped: the policy no longer fits in a response header; declare fewer origins".into());
            }
        }
        match parts.as_slice() {
            [] => Err("dropped: the operator does not allow it".into()),
            [whole] if *whole == source => Ok(()),
            _ => Err("narrowed to the origins that the operator allows".into()),
        }
    }

    fn add_permission(&mut self, key: &str, request: &Value, ceiling: &Ceiling) -> Result<(), &'static str> {
        let known = Permission::ALL.into_iter().find(|permission| permission.key() == key);
        match (known, request) {
            (_, Value::Bool(false)) => Ok(()),
            (None, _) => Err("there is no such permission"),
            (Some(permission), _) if !ceiling.allows(permission) => Err("the operator does not allow it"),
            (Some(permission), Value::Object(_) | Value::Bool(true)) => {
                self.permissions.insert(permission);
                Ok(())
            }
            _ => Err("its value must be {}"),
        }
    }

    fn header_bytes(&self) -> usize {
        self.content_security_policy().len() + self.connection_allowlist().len()
    }
}

/// The `csp` and `permissions` members of `_meta.ui`, each left out when it would be empty.
pub(crate) fn declaration(
    sources: &BTreeSet<(DomainList, Source)>,
    permissions: &BTreeSet<Permission>,
) -> Map<String, Value> {
    let mut ui = Map::new();
    for list in DomainList::ALL {
        let entries: Vec<_> = sources.iter().filter(|(of, _)| *of == list).map(|(_, source)| source).collect();
        if !entries.is_empty() {
            ui.entry("csp").or_insert(Value::Null)[list.key()] = json!(entries);
        }
    }
    for permission in permissions {
        ui.entry("permissions").or_insert(Value::Null)[permission.key()] = json!({});
    }
    ui
}

/// A server's text, escaped and short enough for a log line.
fn quote(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
