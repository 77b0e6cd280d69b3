//! What a template asks for, what a host allows, and the headers that enforce the overlap.

mod ceiling;
mod grant;
mod headers;
mod source;
#[cfg(test)]
mod tests;

pub use ceiling::Ceiling;
pub use grant::Grant;
#[cfg(feature = "server")]
pub(crate) use grant::declaration;
use serde::{Deserialize, Serialize};
pub use source::{Source, SourceError};

/// One of the lists in `_meta.ui.csp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DomainList {
    /// `fetch`, XHR, event streams and WebSockets.
    Connect,
    /// Scripts, styles, images, fonts and media.
    Resource,
    /// Nested frames. A framed page is bound by none of the View's rules, so this grants the whole network.
    Frame,
    /// The document's `<base>`.
    BaseUri,
}

impl DomainList {
    /// Every list that the specification defines.
    pub const ALL: [Self; 4] = [Self::Connect, Self::Resource, Self::Frame, Self::BaseUri];

    /// The list's key in `_meta.ui.csp`.
    pub fn key(self) -> &'static str {
        match self {
            Self::Connect => "connectDomains",
            Self::Resource => "resourceDomains",
            Self::Frame => "frameDomains",
            Self::BaseUri => "baseUriDomains",
        }
    }

    fn right(self, source: &Source) -> String {
        match self {
            Self::Connect => format!("connect to {source}"),
            Self::Resource => format!("load scripts, styles and media from {source}"),
            Self::Frame => format!("embed pages from {source}, which can reach any site"),
            Self::BaseUri => format!("resolve relative URLs against {source}"),
        }
    }
}

/// A browser feature that a View has to ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Permission {
    /// Video capture.
    Camera,
    /// Audio capture.
    Microphone,
    /// The device's position.
    Geolocation,
    /// Writing to the clipboard.
    ClipboardWrite,
}

impl Permission {
    /// Every permission that the specification defines.
    pub const ALL: [Self; 4] = [Self::Camera, Self::Microphone, Self::Geolocation, Self::ClipboardWrite];

    /// The permission's key in `_meta.ui.permissions`.
    pub fn key(self) -> &'static str {
        match self {
            Self::Camera => "camera",
            Self::Microphone => "microphone",
            Self::Geolocation => "geolocation",
            Self::ClipboardWrite => "clipboardWrite",
        }
    }

    /// Its name in Permissions Policy.
    fn feature(self) -> &'static str {
        match self {
            Self::ClipboardWrite => "clipboard-write",
            other => other.key(),
        }
    }

    fn right(self) -> &'static str {
        match self {
            Self::Camera => "use the camera",
            Self::Microphone => "use the microphone",
            Self::Geolocation => "read your location",
            Self::ClipboardWrite => "write to the clipboard",
        }
    }
}
