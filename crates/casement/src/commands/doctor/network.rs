//! The addresses: where Casement listens, the way there through a reverse proxy, and the providers that it trusts.

use std::{net::Ipv4Addr, time::Duration};

use casement_apps::net::{self, client_for, is_loopback};
use casement_host::RequestId;
use casement_server::{Access, Addresses, Issuer, PROBE_PATH, PROXY_LABEL, PUBLIC_KEYS_PATH, SOCKET_PATH};
use reqwest::{Response, StatusCode};
use serde_json::Value;
use url::Url;

use super::{Finding, Grade};

const PATIENCE: Duration = Duration::from_secs(10);

/// The public keys of the server on `listen`, which all nodes share and no other installation has.
type OwnKeys = Option<Value>;

pub async fn examine(access: &Access, addresses: &Addresses) -> Vec<Finding> {
    let (listening, keys) = listening(addresses).await;
    let (public, sandbox, providers) =
        tokio::join!(public(addresses, &keys), sandbox(addresses, &keys), providers(access));
    [listening].into_iter().chain(public).chain([sandbox]).chain(providers).collect()
}

async fn listening(addresses: &Addresses) -> (Finding, OwnKeys) {
    let (address, subject) = (addresses.listen, "listen");
    let Err(error) = crate::commands::serve::listen(address) else {
        return (Grade::Ok.of(subject, format!("{address} is free. No server is running there.")), None);
    };
    let url: Url = addresses.local_keys_url().parse().expect("an address and a path make a URL");
    let keys = json(&url).await.ok().filter(|keys| keys["keys"].is_array());
    let finding = match get(&url.join("/readyz").expect("it is a path"), &[]).await {
        Ok(reply) if keys.is_some() && reply.status().is_success() => {
            Grade::Ok.of(subject, format!("Casement is serving on {address}."))
        }
        Ok(reply) if keys.is_some() => {
            let why = reply.text().await.unwrap_or_default();
            Grade::Failed
                .of(subject, format!("Casement runs on {address}, but is not ready: {}. See its log.", why.trim()))
        }
        _ => Grade::Failed.of(subject, error),
    };
    (finding, keys)
}

async fn public(addresses: &Addresses, keys: &OwnKeys) -> Option<Finding> {
    let subject = "public_url";
    let Some(url) = &addresses.public_url else {
        let advice = "Other machines reach Casement without TLS. Put a reverse proxy in front, and set `public_url`.";
        return (!addresses.listen.ip().is_loopback()).then(|| Grade::Warning.of(subject, advice));
    };
    let advice = "Forward it to `listen`, as docs/deploying.md shows.";
    if let Err(finding) = reaches_us(subject, &addresses.url(PUBLIC_KEYS_PATH), keys, advice).await {
        return Some(finding);
    }
    let upgrade = [
        ("connection", "upgrade"),
        ("upgrade", "websocket"),
        ("sec-websocket-version", "13"),
        ("sec-websocket-key", "Y2FzZW1lbnQgZG9jdG9yLg=="),
    ];
    let socket = get(&addresses.url(&format!("{SOCKET_PATH}?EIO=4&transport=websocket")), &upgrade).await;
    Some(if !socket.is_ok_and(|reply| reply.status() == StatusCode::SWITCHING_PROTOCOLS) {
        let advice = "Pass on the Upgrade and Connection headers. Until then pages poll, which needs sticky sessions.";
        Grade::Warning.of(subject, format!("{url} does not let WebSockets through. {advice}"))
    } else if url.scheme() == "http" && !is_loopback(url) {
        Grade::Warning.of(subject, format!("{url} has no TLS, so tokens travel in the clear. Use https://."))
    } else {
        Grade::Ok.of(subject, format!("{url} reaches this Casement, and so do WebSockets."))
    })
}

async fn sandbox(addresses: &Addresses, keys: &OwnKeys) -> Finding {
    let subject = "sandbox_domain";
    let Some(domain) = &addresses.sandbox_domain else {
        if is_loopback(&addresses.url("/")) {
            return Grade::Ok.of(subject, "Views load from names under localhost, which need no DNS.");
        }
        let advice = "There is none, so Views get opaque origins, with no cookies or lasting storage. Set one.";
        return Grade::Warning.of(subject, advice);
    };
    let advice =
        "Forward it to `listen` with Host unchanged, and allow 16 KiB of response headers (nginx: proxy_buffer_size).";
    // A name that was never asked for before is answered only by a wildcard.
    let fresh: String = RequestId::generate().as_str().into();
    for label in [fresh.as_str(), PROXY_LABEL] {
        let mut url = addresses.url(PROBE_PATH);
        url.set_host(Some(&format!("{label}.{domain}"))).expect("the domain has been checked");
        if let Err(finding) = reaches_us(subject, &url, keys, advice).await {
            return Finding { text: finding.text.replace(&fresh, "*"), ..finding };
        }
    }
    Grade::Ok.of(subject, format!("*.{domain} reaches this Casement."))
}

/// Whether `url` answers with our own keys. With no server running, DNS and TLS are all that can be checked.
async fn reaches_us(subject: &str, url: &Url, keys: &OwnKeys, advice: &str) -> Result<(), Finding> {
    let origin = url.origin().ascii_serialization();
    let reply = get(url, &[]).await.map_err(|why| Grade::Failed.of(subject, why))?;
    let Some(keys) = keys else {
        return Err(
            Grade::Skipped.of(subject, format!("{origin} answers. Start Casement to see whether it leads there."))
        );
    };
    let why = match reply.status() {
        StatusCode::OK if net::json::<Value>(reply, "JSON").await.is_ok_and(|theirs| theirs == *keys) => return Ok(()),
        StatusCode::OK => "leads to another server".into(),
        status => format!("answers {status}"),
    };
    Err(Grade::Failed.of(subject, format!("{origin} {why}. {advice}")))
}

async fn providers(access: &Access) -> Vec<Finding> {
    let mut findings = vec![];
    if let Some(sign_in) = &access.sign_in {
        findings.push(match sign_in.check().await {
            Ok(()) => Grade::Ok.of("sign_in", "The provider answers, and publishes its keys."),
            Err(error) => Grade::Failed.of("sign_in", format!("{error} Check `issuer`.")),
        });
    }
    let check = async |Issuer { tenant, keys, .. }: &Issuer| {
        let subject = format!("issuer {tenant}");
        match keys.check().await {
            Ok(()) => Grade::Ok.of(subject, "It publishes its keys."),
            Err(error) => Grade::Failed.of(subject, format!("{error}. Check `jwks_url`.")),
        }
    };
    findings.extend(futures::future::join_all(access.issuers.iter().map(check)).await);
    findings
}

/// Null if the answer is not JSON.
async fn json(url: &Url) -> Result<Value, String> {
    Ok(net::json(get(url, &[]).await?, "JSON").await.unwrap_or_default())
}

async fn get(url: &Url, headers: &[(&str, &str)]) -> Result<Response, String> {
    let host = url.host_str().unwrap_or_default();
    let mut client = client_for(url).timeout(PATIENCE).http1_only();
    if host.ends_with(".localhost") {
        // Browsers take these names for loopback, which the system's resolver may not.
        client = client.resolve(host, (Ipv4Addr::LOCALHOST, 0).into());
    }
    let sent = async {
        let request = client.build()?.get(url.clone());
        headers.iter().fold(request, |request, &(name, value)| request.header(name, value)).send().await
    };
    sent.await.map_err(|error| {
        let causes: Vec<_> = anyhow::Chain::new(&error).skip(1).map(ToString::to_string).collect();
        let mentions = |words| causes.iter().any(|cause| cause.contains(words));
        let advice = match () {
            () if mentions("dns error") => format!("Add a DNS record for {host}."),
            () if mentions("certificate") => format!("It needs a trusted certificate for {host}."),
            () => "Check where the name leads, and that the server there is running.".into(),
        };
        let cause = causes.last().cloned().unwrap_or_else(|| error.without_url().to_string());
        format!("{} cannot be reached: {cause}. {advice}", url.origin().ascii_serialization())
    })
}
