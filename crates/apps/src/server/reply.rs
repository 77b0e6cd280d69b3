//! Tool results that still work where no View is shown.

use std::fmt;

use rmcp::{
    ErrorData,
    handler::server::tool::IntoCallToolResult,
    model::{CallToolResponse, CallToolResult, ContentBlock, MetaObject},
};
use serde::{Serialize, de::IgnoredAny};
use serde_json::Value;

/// What a tool returns.
pub type ToolResult = Result<Reply, Failure>;

/// A successful result: text for the model and for clients that show no View, and data for the View.
#[derive(Clone, Debug)]
pub struct Reply(CallToolResult);

impl Reply {
    /// `text` must say what the View shows, and `data` must serialize as a JSON object.
    ///
    /// # Errors
    ///
    /// If the text has no letter or digit or is only a dump of JSON, or the data is not an object.
    pub fn new(text: impl Into<String>, data: impl Serialize) -> ToolResult {
        let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
        require_text(&result)?;
        let data = serde_json::to_value(data)?;
        if !data.is_object() {
            return Err(Failure::new("The tool's data is not a JSON object. Its author should wrap it in a struct."));
        }
        result.structured_content = Some(data);
        Ok(Self(result))
    }

    /// Adds a member to the result's `_meta`, which hosts give to the View and keep from the model.
    #[must_use]
    pub fn with_meta(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.0.meta.get_or_insert_with(MetaObject::default).insert(key.into(), value.into());
        self
    }
}

pub(super) fn require_text(result: &CallToolResult) -> Result<(), Failure> {
    let is_dump =
        |text: &str| text.trim_start().starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(text).is_ok();
    let mut texts = result.content.iter().filter_map(|block| block.as_text()).map(|block| block.text.as_str());
    if texts.any(|text| text.contains(char::is_alphanumeric) && !is_dump(text)) {
        return Ok(());
    }
    Err(Failure::new("The tool ran, but its result has no readable text. Its author should describe it in Reply::new."))
}

/// A call that did not succeed, as a result with `isError` whose text the model and the user both read.
///
/// `?` makes one from any error's message, so keep secrets out of those.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure(String);

impl Failure {
    /// Say what went wrong and what to try next.
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl IntoCallToolResult for Reply {
    fn into_call_tool_result(self) -> Result<CallToolResponse, ErrorData> {
        Ok(self.0.into())
    }
}

impl IntoCallToolResult for Failure {
    fn into_call_tool_result(self) -> Result<CallToolResponse, ErrorData> {
        Ok(CallToolResult::error(vec![ContentBlock::text(self.0)]).into())
    }
}
