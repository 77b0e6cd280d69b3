//! The lines are `Authorization`, `X-TC-Timestamp`, `Host` and `Content-Type`, and the rest is the body.
#![no_main]

extern crate self as casement_host;

#[path = "../../../crates/server/src/auth/tc3.rs"]
mod tc3;

pub type Result<T> = std::result::Result<T, casement_protocol::Error>;

pub struct Credential {
    tenant: std::sync::Arc<str>,
    secret_id: String,
    secret_key: String,
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, bytes))
}

/// The only request that was ever signed with the key.
const SIGNED: &str = include_str!("../../seeds/tc3/signed");

fn verify(text: &str) -> Option<[&str; 5]> {
    let fields @ [authorization, timestamp, host, media_type, body] =
        text.splitn(5, '\n').collect::<Vec<_>>().try_into().ok()?;
    let request = http::Request::post("/").header("authorization", authorization).header("x-tc-timestamp", timestamp);
    let parts = request.header("host", host).header("content-type", media_type).body(()).ok()?.into_parts().0;
    let (secret_id, secret_key) = ("fake-secret-id".into(), "fake-secret-key".into());
    let credentials = [Credential { tenant: "t".into(), secret_id, secret_key }];
    let signature = tc3::verify_signature(&credentials, &parts, 1_798_878_990);
    match signature.and_then(|signature| signature.covers(body.as_bytes())) {
        Ok(_) => Some(fields),
        Err(error) => {
            assert!(error.code.http_status() == 401 && !error.message.contains("fake-secret-key"));
            None
        }
    }
}

libfuzzer_sys::fuzz_target!(init: assert!(verify(SIGNED).is_some()), |text: &str| {
    let Some([authorization, timestamp, host, media_type, body]) = verify(text) else { return };
    let signed: Vec<_> = SIGNED.splitn(5, '\n').collect();
    assert_eq!((timestamp, body), (signed[1], signed[4]));
    assert_eq!(media_type.trim().to_lowercase(), signed[3]);
    // Any port passes after the name that was signed, since the Node SDK leaves it out.
    assert!(host.trim().starts_with(signed[2]));
    for part in signed[0].split(' ').skip(1) {
        assert!(authorization.to_lowercase().contains(&part.trim_end_matches(',').to_lowercase()));
    }
});
