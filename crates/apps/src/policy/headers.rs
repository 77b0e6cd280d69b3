//! Writes a grant in the forms that a browser enforces.

use std::collections::BTreeSet;

use super::{DomainList, Grant, Source};

impl Grant {
    /// The View's `Content-Security-Policy`, to which the server appends `frame-ancestors` and `sandbox`.
    ///
    /// `'self'` appears nowhere. A View needs nothing from its own origin, and could use it to install a service
    /// worker or to frame a page that has a laxer policy.
    pub fn content_security_policy(&self) -> String {
        use DomainList::{BaseUri, Connect, Frame, Resource};

        // The columns: directive, what the specification's default allows, what is added unless strict, declared
        // origins. The additions give no reach to a View that already runs inline script.
        let directives = [
            ("default-src", "", "", None),
            ("script-src", "'unsafe-inline'", "'unsafe-eval' 'wasm-unsafe-eval' data: blob:", Some(Resource)),
            ("style-src", "'unsafe-inline'", "data: blob:", Some(Resource)),
            ("img-src", "data:", "blob:", Some(Resource)),
            ("font-src", "", "data: blob:", Some(Resource)),
            ("media-src", "data:", "blob:", Some(Resource)),
            ("connect-src", "", "data: blob:", Some(Connect)),
            // A module worker's imports are checked against this directive, not `script-src`.
            ("worker-src", "", "blob:", (!self.strict).then_some(Resource)),
            ("frame-src", "", "", Some(Frame)),
            ("object-src", "", "", None),
            ("base-uri", "", "", Some(BaseUri)),
            ("form-action", "", "", None),
        ];
        let directives = directives.map(|(name, always, unless_strict, list)| {
            let fixed = [always, if self.strict { "" } else { unless_strict }];
            let declared = list.into_iter().flat_map(|list| self.sources(list)).map(Source::to_string);
            let values: Vec<_> =
                fixed.into_iter().filter(|v| !v.is_empty()).map(String::from).chain(declared).collect();
            if values.is_empty() { format!("{name} 'none'") } else { format!("{name} {}", values.join(" ")) }
        });
        directives.join("; ")
    }

    /// The View's `Connection-Allowlist`, which closes what CSP does not govern: WebRTC, preconnect and DNS prefetch.
    ///
    /// It governs navigation too, so `response-origin` is there to let a View reload. Redirects are left to CSP,
    /// which checks every hop; this header could only forbid them all, and CDNs depend on them.
    pub fn connection_allowlist(&self) -> String {
        let reachable = self.sources.iter().filter(|(list, _)| *list != DomainList::BaseUri);
        let patterns: BTreeSet<_> = reachable.flat_map(|(_, source)| source.url_patterns()).collect();
        let patterns: String = patterns.iter().map(|pattern| format!(" \"{pattern}\"")).collect();
        format!("(response-origin{patterns});redirects=allow;webrtc=block")
    }

    /// The `allow` attribute for every frame between the page and the View.
    pub fn allow_attribute(&self) -> String {
        self.permissions.iter().map(|permission| permission.feature()).collect::<Vec<_>>().join("; ")
    }
}
