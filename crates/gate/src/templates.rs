//! Metadata and templates, as they are written.

use std::collections::{BTreeMap, BTreeSet};

use casement_apps::{DomainList, LEGACY_RESOURCE_URI_KEY, MIME_TYPE, Permission, URI_PREFIX};
use casement_host::{Limits, Offered};
use serde_json::Value;

use crate::{
    Check, Gate, Result, credentials, items,
    target::{self, Answer, Target, USER},
};

const TOOL_KEYS: [&str; 2] = ["resourceUri", "visibility"];
const RESOURCE_KEYS: [&str; 4] = ["csp", "permissions", "domain", "prefersBorder"];

/// Those that resolve, by URI.
pub type Templates = BTreeMap<String, Offered>;

impl Gate<'_> {
    pub(crate) fn check_tool_metadata(&mut self, name: &str, definition: &Value) {
        let (meta, ui) = (&definition["_meta"], &definition["_meta"]["ui"]);
        let mut problems = vec![];
        if !ui.is_null() && !ui.is_object() {
            problems.push("`_meta.ui` is not an object.".into());
        }
        for key in RESOURCE_KEYS.into_iter().filter(|key| !ui[key].is_null() || is_ours(key, &meta[key])) {
            problems.push(format!("`{key}` is on the tool, where hosts ignore it. It belongs to the resource."));
        }
        for key in TOOL_KEYS.into_iter().filter(|key| ui[key].is_null()) {
            let places = [("_meta", meta), ("ui", &definition["ui"]), ("meta.ui", &definition["meta"]["ui"])];
            let misplaced = places.into_iter().filter(|(_, place)| is_ours(key, &place[key]));
            problems.extend(misplaced.map(|(place, _)| format!("`{place}.{key}` belongs in `_meta.ui`.")));
        }
        let visibility = &ui["visibility"];
        let is_known = visibility.is_array() && items(visibility).all(|it| it == "model" || it == "app");
        if !visibility.is_null() && !is_known {
            problems.push(format!("`visibility` is {visibility}, not a list of \"model\" and \"app\"."));
        }
        let (nested, flat) = (&ui["resourceUri"], &meta[LEGACY_RESOURCE_URI_KEY]);
        if !nested.is_null() && !flat.is_null() && nested != flat {
            problems.push(format!("`_meta.ui.resourceUri` is {nested}, but `{LEGACY_RESOURCE_URI_KEY}` is {flat}."));
        }
        self.report.record(Check::Metadata, name, problems);

        if let Some(uri) = [nested, flat].into_iter().find(|uri| !uri.is_null()) {
            let evidence = format!("Only `_meta[\"{LEGACY_RESOURCE_URI_KEY}\"]` names its template.");
            self.report.record(Check::DeprecatedKey, name, nested.is_null().then_some(evidence));
            let path = uri.as_str().and_then(|uri| uri.strip_prefix(URI_PREFIX));
            let fits = path.is_some_and(|path| !path.is_empty() && !path.contains(char::is_whitespace));
            self.report.record(Check::Uri, name, (!fits).then(|| format!("Its template is {uri}.")));
        }
    }

    pub(crate) async fn check_templates(&mut self, target: &Target) -> Result<Templates> {
        let uris: BTreeSet<_> = target.tools.iter().filter_map(|tool| tool.ui.resource_uri.as_deref()).collect();
        self.report.record(Check::HasView, "tools/list", uris.is_empty().then_some("No tool names a template."));
        // A template need not be listed, so a server need not have the method.
        let listed = if uris.is_empty() { vec![] } else { target.list("resources/list", "resources").await?.0 };
        let mut templates = Templates::new();
        for uri in uris {
            let entry = listed.iter().find(|entry| entry["uri"] == uri).unwrap_or(&Value::Null);
            match self.check_template(target, uri, entry).await? {
                Ok(template) => drop(templates.insert(uri.into(), template)),
                Err(why) => self.report.record(Check::Template, uri, [why]),
            }
        }
        Ok(templates)
    }

    async fn check_template(&mut self, target: &Target, uri: &str, entry: &Value) -> Result<Answer<Offered>> {
        let text = match target.read(uri).await? {
            Ok(text) => text,
            Err(why) => return Ok(Err(why)),
        };
        let result = target::parse(&text).unwrap_or_default();
        let item = items(&result["contents"]).min_by_key(|item| (item["mimeType"] != MIME_TYPE, item["uri"] != uri));
        if let Some(item) = item {
            self.check_contents(uri, &result, item, entry);
        }
        let template = match Offered::from_read(&text, &target.plugin, USER, uri).await {
            Ok(template) if template.html.trim().is_empty() => return Ok(Err("It is empty.".into())),
            Ok(template) if template.html.len() > Limits::default().template_bytes => {
                return Ok(Err(format!("At {} bytes, it is over a host's default limit.", template.html.len())));
            }
            Ok(template) => template,
            Err(error) => return Ok(Err(error.message)),
        };
        self.report.passed(Check::Template);
        self.report.record(Check::Credentials, uri, credentials::found_in(&template.html, &self.options.target));
        self.check_policy(uri, &template);
        self.check_unchanged(uri, &template, target.template(uri).await?, "A second read");
        Ok(Ok(template))
    }

    fn check_contents(&mut self, uri: &str, result: &Value, item: &Value, entry: &Value) {
        let read_as = (item["uri"] != uri).then(|| format!("Reading it gives contents with the URI {}.", item["uri"]));
        self.report.record(Check::Uri, uri, read_as);

        // A listing need not give the type, and many SDKs write an absent field as null.
        let listed = entry.get("mimeType").filter(|kind| !kind.is_null());
        let types = [("resources/read", Some(&item["mimeType"])), ("resources/list", listed)];
        let wrong = types.into_iter().filter_map(|(method, kind)| Some((method, kind.filter(|it| *it != MIME_TYPE)?)));
        self.report.record(Check::MimeType, uri, wrong.map(|(method, kind)| format!("{method} gives {kind}.")));

        let ui = &item["_meta"]["ui"];
        let mut problems = vec![];
        if ui.is_null() && entry["_meta"]["ui"].is_null() && !result["_meta"]["ui"].is_null() {
            problems.push(
                "`_meta.ui` is on the result, where hosts ignore it. It belongs to the item in `contents`.".into(),
            );
        }
        for key in RESOURCE_KEYS.into_iter().filter(|key| ui[key].is_null() && is_ours(key, &item["_meta"][key])) {
            problems.push(format!("`_meta.{key}` belongs in `_meta.ui`."));
        }
        for key in DomainList::ALL.map(DomainList::key).into_iter().filter(|key| !ui[key].is_null()) {
            problems.push(format!("`_meta.ui.{key}` belongs in `_meta.ui.csp`."));
        }
        if !ui["visibility"].is_null() {
            problems.push("`visibility` is on the resource, where hosts ignore it. It belongs to a tool.".into());
        }
        self.report.record(Check::Metadata, uri, problems);
    }

    pub(crate) fn check_unchanged(&mut self, uri: &str, first: &Offered, again: Answer<Offered>, when: &str) {
        let problem = match again {
            Ok(again) if again == *first => None,
            Ok(again) if again.html == first.html => Some(format!("{when} gave other metadata.")),
            Ok(again) => {
                // Where, and not what: the part that changes may well be a token.
                let same = first.html.bytes().zip(again.html.bytes()).take_while(|(a, b)| a == b).count();
                Some(format!("{when} gave other HTML, from line {} on.", line_at(&first.html, same)))
            }
            Err(why) => Some(format!("{when} failed. {why}")),
        };
        self.report.record(Check::TemplateChanges, uri, problem);
    }
}

/// Outside `_meta.ui`, a key such as `domain` may be the author's own, so its value must look like ours too.
fn is_ours(key: &str, value: &Value) -> bool {
    match key {
        "csp" | "prefersBorder" => !value.is_null(),
        "permissions" => Permission::ALL.iter().any(|permission| !value[permission.key()].is_null()),
        "resourceUri" => value.as_str().is_some_and(|uri| uri.starts_with(URI_PREFIX)),
        "visibility" => items(value).any(|name| name == "model" || name == "app"),
        _ => false,
    }
}

pub fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}
