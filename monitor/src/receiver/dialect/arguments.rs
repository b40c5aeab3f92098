//! A tool's arguments, out of the text and the wrappings in which they arrive.

use std::borrow::Cow;

use serde_json::Value;

use super::attributes::{Attributes, Keys, OPENLLMETRY_KIND};
use crate::receiver::otlp;

/// `None` if they are absent.
pub(super) fn parsed(attributes: &Attributes, keys: Keys) -> Option<Cow<'_, Value>> {
    match attributes.get(keys)? {
        // Text that only starts as JSON was cut short, and says nothing that can be relied on.
        Value::String(text) if looks_like_json(text) => otlp::from_json_text(text).map(Cow::Owned),
        other => Some(Cow::Borrowed(other)),
    }
}

/// Tells JSON from a tool's one bare argument, such as the script `[ -f x ]` or `{ a; b; }`.
fn looks_like_json(text: &str) -> bool {
    let text = text.trim_start();
    match text.split_at_checked(1) {
        Some(("{", rest)) => rest.trim_start().starts_with(['"', '\'', '}']),
        Some(("[", rest)) => rest.starts_with(['"', '{', ']']),
        Some(("\"", _)) => otlp::from_json_text(text).is_some(),
        _ => text == "null",
    }
}

/// The tool's own arguments, out of the wrapping that some instrumentation puts round them.
pub(super) fn unwrapped<'a>(arguments: &'a Value, attributes: &Attributes) -> &'a Value {
    if attributes.has(OPENLLMETRY_KIND)
        && let Some(inputs) = ["inputs", "input_str"].iter().map(|key| &arguments[key]).find(|value| !value.is_null())
    {
        return inputs;
    }
    match (arguments["kwargs"].as_object(), arguments["args"].as_array().map(Vec::as_slice)) {
        (Some(named), Some([only])) if named.is_empty() => only,
        (Some(_), _) => &arguments["kwargs"],
        (None, _) => arguments,
    }
}
