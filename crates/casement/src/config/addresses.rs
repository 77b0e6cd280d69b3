//! The keys that say where Casement is reached.

use std::net::SocketAddr;

use casement_server::Addresses;
use url::{Host, Url};

use super::{Config, parse_listen};

impl Config {
    pub fn listen(&self) -> anyhow::Result<SocketAddr> {
        parse_listen(self.file.listen.as_deref().unwrap_or("127.0.0.1:7340"))
            .map_err(|why| self.document.error("listen", why))
    }

    pub fn addresses(&self, listen: SocketAddr) -> anyhow::Result<Addresses> {
        let (file, document) = (&self.file, &self.document);
        let public_url =
            file.public_url.as_deref().map(origin).transpose().map_err(|why| document.error("public_url", why))?;
        let wildcard_dropped = file.sandbox_domain.as_deref().map(|domain| domain.trim().trim_start_matches("*."));
        let sandbox_domain =
            wildcard_dropped.map(host_name).transpose().map_err(|why| document.error("sandbox_domain", why))?;
        let list = |key: &str, texts: &[String], parse: fn(&str) -> Result<String, &'static str>| {
            let parsed = texts
                .iter()
                .enumerate()
                .map(|(index, text)| parse(text).map_err(|why| document.error(&format!("{key}[{index}]"), why)));
            parsed.collect::<anyhow::Result<Vec<_>>>()
        };
        let allowed_origins =
            list("allowed_origins", &file.allowed_origins, |text| Ok(origin(text)?.origin().ascii_serialization()))?;
        let allowed_hosts = list("allowed_hosts", &file.allowed_hosts, host_name)?;
        if let Some(domain) = sandbox_domain.as_ref().filter(|domain| *domain != "localhost") {
            let pages =
                public_url.clone().into_iter().chain(allowed_origins.iter().filter_map(|text| text.parse().ok()));
            let inside = |page: &Url| {
                page.host_str().is_some_and(|host| host == domain || host.ends_with(&format!(".{domain}")))
            };
            if let Some(page) = pages.into_iter().find(inside) {
                let why = format!("Views there could set cookies for {page}. Use a domain that serves nothing else.");
                return Err(document.error("sandbox_domain", why));
            }
        }
        Ok(Addresses { listen, public_url, sandbox_domain, allowed_origins, allowed_hosts })
    }
}

fn origin(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.filter(|url| url.host_str().is_some_and(is_plain));
    let url = url.ok_or("give a scheme and a host with no wildcard, such as https://app.example.com")?;
    match url.as_str().strip_suffix('/') == Some(&url.origin().ascii_serialization()) {
        true => Ok(url),
        false => Err("give only the scheme, host and port, with no path"),
    }
}

fn host_name(text: &str) -> Result<String, &'static str> {
    let name = Host::parse(text.trim().trim_end_matches('.')).map(|host| host.to_string());
    name.ok().filter(|name| is_plain(name)).ok_or("give a host name alone, with no scheme or port, such as example.net")
}

/// These names go into CSP headers, where `*`, `;` and `,` have meanings.
fn is_plain(host: &str) -> bool {
    host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_:[]".contains(&byte))
}
