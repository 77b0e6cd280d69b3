//! Tencent Cloud's TC3-HMAC-SHA256 request signatures.

use axum::http::{header, request::Parts};
use casement_host::Result;
use casement_protocol::ErrorCode;
use ring::hmac;

use super::{Credential, sha256};

const ALGORITHM: &str = "TC3-HMAC-SHA256";
const MOST_SKEW_SECONDS: u64 = 300;

/// A signature whose credential and time have been checked, and which now needs the body.
pub(crate) struct Signature<'a> {
    credential: &'a Credential,
    request: &'a Parts,
    timestamp: &'a str,
    fields: Fields<'a>,
}

#[derive(Debug, PartialEq)]
struct Fields<'a> {
    secret_id: &'a str,
    date: &'a str,
    service: &'a str,
    signed_headers: &'a str,
    signature: Vec<u8>,
}

/// Checks all that can be checked before the body is read. `now` is in Unix seconds.
pub(crate) fn verify_signature<'a>(
    credentials: &'a [Credential],
    request: &'a Parts,
    now: i64,
) -> Result<Signature<'a>> {
    let invalid = |why: &str| ErrorCode::InvalidAuthorization.because(why);
    let fields = text(request, header::AUTHORIZATION.as_str()).and_then(parse);
    let fields = fields.ok_or_else(|| invalid("The Authorization header is not a TC3-HMAC-SHA256 signature."))?;
    if !["content-type", "host"].iter().all(|name| fields.signed_headers.split(';').any(|signed| signed == *name)) {
        return Err(invalid("SignedHeaders must include content-type and host."));
    }
    let credential = credentials.iter().find(|credential| credential.secret_id == fields.secret_id);
    let credential = credential
        .ok_or_else(|| ErrorCode::SecretIdNotFound.because("No `[[credentials]]` entry has that `secret_id`."))?;
    let timestamp = text(request, "x-tc-timestamp").unwrap_or_default();
    let signed_at: i64 = timestamp.parse().map_err(|_| invalid("X-TC-Timestamp must be the time in Unix seconds."))?;
    if signed_at.abs_diff(now) > MOST_SKEW_SECONDS {
        return Err(ErrorCode::SignatureExpire
            .because("The signature's time is more than five minutes from this server's clock."));
    }
    // A key derived for one day must not sign on another.
    if !jiff::Timestamp::from_second(signed_at).is_ok_and(|at| at.strftime("%F").to_string() == fields.date) {
        return Err(
            ErrorCode::SignatureFailure.because("The date in Credential must be the UTC date of X-TC-Timestamp.")
        );
    }
    Ok(Signature { credential, request, timestamp, fields })
}

impl<'a> Signature<'a> {
    /// Whom the request claims to be from.
    pub fn tenant(&self) -> &std::sync::Arc<str> {
        &self.credential.tenant
    }

    pub fn covers(self, body: &[u8]) -> Result<&'a Credential> {
        let Fields { date, service, signed_headers, signature, .. } = &self.fields;
        let unsigned = text(self.request, "x-tc-content-sha256") == Some("UNSIGNED-PAYLOAD");
        let body_hash = sha256(if unsigned { b"UNSIGNED-PAYLOAD" } else { body });
        let secret = hmac::Key::new(hmac::HMAC_SHA256, format!("TC3{}", self.credential.secret_key).as_bytes());
        let derive = |key, part: &&str| hmac::Key::new(hmac::HMAC_SHA256, hmac::sign(&key, part.as_bytes()).as_ref());
        let key = [*date, service, "tc3_request"].iter().fold(secret, derive);
        let (method, uri) = (&self.request.method, &self.request.uri);
        let signed_for = |host: &str| {
            let line = |name| {
                let value = if name == "host" { host } else { text(self.request, name).unwrap_or_default() };
                format!("{name}:{}\n", value.trim().to_ascii_lowercase())
            };
            let (query, headers) =
                (uri.query().unwrap_or_default(), signed_headers.split(';').map(line).collect::<String>());
            let canonical = format!("{method}\n{}\n{query}\n{headers}\n{signed_headers}\n{body_hash}", uri.path());
            let message = format!(
                "{ALGORITHM}\n{}\n{date}/{service}/tc3_request\n{}",
                self.timestamp,
                sha256(canonical.as_bytes())
            );
            hmac::verify(&key, message.as_bytes(), signature).is_ok()
        };
        // The Node SDK signs the host without its port.
        let host = text(self.request, "host").unwrap_or_default();
        if signed_for(host) || host.rsplit_once(':').is_some_and(|(name, _)| signed_for(name)) {
            return Ok(self.credential);
        }
        Err(ErrorCode::SignatureFailure
            .because("The signature does not match. Check the secret key, and that no proxy changes Host."))
    }
}

fn parse(authorization: &str) -> Option<Fields<'_>> {
    let parameters = authorization.strip_prefix(ALGORITHM)?.strip_prefix(' ')?;
    let parameter = |name| parameters.split(',').find_map(|part| part.trim().strip_prefix(name)?.strip_prefix('='));
    let [secret_id, date, service, "tc3_request"] = parameter("Credential")?.split('/').collect::<Vec<_>>()[..] else {
        return None;
    };
    let signature = hex::decode(parameter("Signature")?).ok()?;
    Some(Fields { secret_id, date, service, signed_headers: parameter("SignedHeaders")?, signature })
}

fn text<'a>(request: &'a Parts, name: &str) -> Option<&'a str> {
    request.headers.get(name)?.to_str().ok()
}

#[cfg(test)]
mod tests {
    use axum::http::Request;
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const SIGNED_AT: i64 = 1_798_878_990;
    const BODY: &str = r#"{"PluginId": "plugin_1", "ThreadId": "thread_1", "Uri": "ui://a/b"}"#;
    /// As Tencent's Python SDK signed it.
    const AUTHORIZATION: &str = "TC3-HMAC-SHA256 Credential=fake-secret-id/2027-01-02/adp/tc3_request, \
        SignedHeaders=content-type;host, Signature=787167e2f8bd1a5de1844b6fb89988ea38bb0120ed983212c6ba5c7b9ae532d0";

    fn verdict(authorization: &str, body: &str, now: i64) -> std::result::Result<(), ErrorCode> {
        let (secret_id, secret_key) = ("fake-secret-id".into(), "fake-secret-key".into());
        let credentials = [Credential { tenant: "t".into(), secret_id, secret_key, app_key: None, groups: [].into() }];
        let request = Request::post("/").header("host", "127.0.0.1:36093").header("content-type", "application/json");
        let request = request.header("x-tc-timestamp", SIGNED_AT).header("authorization", authorization);
        let parts = request.body(()).unwrap().into_parts().0;
        let signature = verify_signature(&credentials, &parts, now);
        signature.and_then(|signature| signature.covers(body.as_bytes())).map(drop).map_err(|error| error.code)
    }

    #[test]
    fn each_fault_has_its_own_code() {
        assert_eq!(verdict(AUTHORIZATION, BODY, SIGNED_AT + 300), Ok(()));
        assert_eq!(verdict(AUTHORIZATION, BODY, SIGNED_AT + 301), Err(ErrorCode::SignatureExpire));
        assert_eq!(verdict(AUTHORIZATION, BODY, SIGNED_AT - 301), Err(ErrorCode::SignatureExpire));
        assert_eq!(verdict(AUTHORIZATION, &BODY.replace("a/b", "a/c"), SIGNED_AT), Err(ErrorCode::SignatureFailure));
        assert_eq!(verdict(&AUTHORIZATION.replace("fake", "other"), BODY, SIGNED_AT), Err(ErrorCode::SecretIdNotFound));
        assert_eq!(verdict(&AUTHORIZATION.replace(";host", ""), BODY, SIGNED_AT), Err(ErrorCode::InvalidAuthorization));
        assert_eq!(verdict("Bearer x", BODY, SIGNED_AT), Err(ErrorCode::InvalidAuthorization));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn a_header_with_a_piece_replaced_passes_only_if_it_says_the_same(at in 0..AUTHORIZATION.len(), piece in "[ -~]{0,3}") {
            let mut changed = AUTHORIZATION.to_owned();
            changed.replace_range(at..=at, &piece);
            prop_assert_eq!(verdict(&changed, BODY, SIGNED_AT).is_ok(), parse(&changed) == parse(AUTHORIZATION));
        }
    }
}
