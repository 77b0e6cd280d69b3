//! JUnit XML: a suite for each layer, and a case for each finding or, where there is none, for the check.

use super::{Finding, Report, Status, escape};
use crate::Layer;

struct Case {
    name: String,
    /// `failure`, `error` or `skipped`, with its message.
    result: Option<(&'static str, String)>,
    text: String,
}

impl Report {
    pub fn junit(&self) -> String {
        let mut suites: Vec<_> =
            Layer::ALL.map(|layer| (format!("{layer:?}").to_lowercase(), self.cases(layer))).into();
        let result = self.reason.as_ref().map(|reason| ("error", reason.clone()));
        suites.push(("run".into(), vec![Case { name: "The gate finishes".into(), result, text: String::new() }]));

        let totals = counts(suites.iter().flat_map(|(_, cases)| cases));
        let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
        xml += &format!("<testsuites name=\"casement check\" {totals} time=\"{}\">\n", self.seconds);
        for (suite, cases) in &suites {
            xml += &format!("  <testsuite name=\"{suite}\" {}>\n", counts(cases.iter()));
            for Case { name, result, text } in cases {
                let body = match result {
                    Some((tag, message)) => format!("<{tag} message=\"{}\">{}</{tag}>", escape(message), escape(text)),
                    None if text.is_empty() => String::new(),
                    None => format!("<system-out>{}</system-out>", escape(text)),
                };
                xml += &format!(
                    "    <testcase classname=\"casement.{suite}\" name=\"{}\">{body}</testcase>\n",
                    escape(name)
                );
            }
            xml += "  </testsuite>\n";
        }
        xml + "</testsuites>\n"
    }

    fn cases(&self, layer: Layer) -> Vec<Case> {
        let mut cases = vec![];
        for check in self.checks.iter().filter(|check| check.layer == layer) {
            match check.status {
                Status::Passed | Status::NotRun => {
                    let result = (check.status == Status::NotRun).then(|| ("skipped", "Not run".into()));
                    cases.push(Case { name: check.id.id().into(), result, text: String::new() });
                }
                _ => cases.extend(self.findings.iter().filter(|finding| finding.check == check.id).map(case)),
            }
        }
        cases
    }
}

fn case(finding: &Finding) -> Case {
    let result = match &finding.waiver {
        Some(reason) => Some(("skipped", format!("Waived: {reason}"))),
        None => (finding.status == Status::Failed).then(|| ("failure", finding.evidence[0].clone())),
    };
    let warning = if finding.status == Status::Warned { "Warning: " } else { "" };
    let text = format!("{warning}{}\nFix: {}", finding.evidence.join("\n"), finding.fix);
    Case { name: finding.id.clone(), result, text }
}

fn counts<'a>(cases: impl Iterator<Item = &'a Case>) -> String {
    let tags: Vec<_> = cases.map(|case| case.result.as_ref().map(|(tag, _)| *tag)).collect();
    let [failures, errors, skipped] =
        ["failure", "error", "skipped"].map(|tag| tags.iter().filter(|it| **it == Some(tag)).count());
    format!("tests=\"{}\" failures=\"{failures}\" errors=\"{errors}\" skipped=\"{skipped}\"", tags.len())
}
