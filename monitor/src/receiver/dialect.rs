//! What a span is about, in each of the dialects that agent stacks speak.

use eyewit_core::parse::{endpoint, tool};
use eyewit_core::raw::{RawEndpoint, RawSubject};
use serde_json::Value;

use super::otlp;

/// Attributes that mean the same thing. The first that a span has is taken.
type Keys = &'static [&'static str];

const OPERATION: Keys = &["gen_ai.operation.name"];
const OPENINFERENCE_KIND: Keys = &["openinference.span.kind"];
const OPENLLMETRY_KIND: Keys = &["traceloop.span.kind"];
const OPENLLMETRY_NAME: Keys = &["traceloop.entity.name"];
const OPENLLMETRY_REQUEST: Keys = &["llm.request.type"];
const VERCEL_OPERATION: Keys = &["ai.operationId"];
const MCP_METHOD: Keys = &["mcp.method.name"];
const TOOL_NAME: Keys = &["gen_ai.tool.name", "tool.name", "ai.toolCall.name"];
const TOOL_ARGUMENTS: Keys = &[
    "gen_ai.tool.call.arguments",
    "tool_arguments",
    "ai.toolCall.input",
    "ai.toolCall.args",
    "traceloop.entity.input",
    "input.value",
];
const MODEL: Keys = &["gen_ai.request.model"];
const REQUEST: Keys = &["http.request.method", "http.method", "rpc.system.name", "rpc.system"];
const DATABASE: Keys = &["db.system.name", "db.system"];
const URL: Keys = &["url.full", "http.url"];
const SCHEME: Keys = &["url.scheme", "http.scheme"];
const HOST: Keys = &["server.address", "net.peer.name", "network.peer.address", "net.peer.ip"];
const PORT: Keys = &["server.port", "net.peer.port", "network.peer.port"];

#[rustfmt::skip]
const KNOWN: &[Keys] = &[
    OPERATION, OPENINFERENCE_KIND, OPENLLMETRY_KIND, OPENLLMETRY_NAME, OPENLLMETRY_REQUEST, VERCEL_OPERATION,
    MCP_METHOD, TOOL_NAME, TOOL_ARGUMENTS, MODEL, REQUEST, DATABASE, URL, SCHEME, HOST, PORT,
];

/// The key, if any dialect reads it.
pub(super) fn known_key(key: &[u8]) -> Option<&'static str> {
    KNOWN.iter().copied().flatten().copied().find(|known| known.as_bytes() == key)
}

/// A span's attributes that have known keys.
#[derive(Default)]
pub(super) struct Attributes(Vec<(&'static str, Value)>);

impl Attributes {
    /// Of a key that is repeated, the last value is kept. An empty value is no value.
    pub fn set(&mut self, key: &'static str, value: Value) {
        self.0.retain(|(known, _)| *known != key);
        if !value.is_null() && value != "" {
            self.0.push((key, value));
        }
    }

    fn get(&self, keys: Keys) -> Option<&Value> {
        keys.iter().find_map(|key| self.0.iter().find(|(known, _)| known == key)).map(|(_, value)| value)
    }

    fn text(&self, keys: Keys) -> Option<&str> {
        self.get(keys)?.as_str()
    }
}

enum Role {
    Tool,
    Model,
    Other,
}

pub(super) fn subject(span_name: &str, is_client: bool, attributes: &Attributes) -> RawSubject {
    let has = |keys| attributes.get(keys).is_some();
    match declared_role(attributes) {
        Some(Role::Tool) => tool_call(span_name, attributes),
        Some(Role::Model) => RawSubject::Model { server: server(attributes) },
        Some(Role::Other) => RawSubject::Other,
        // From before the GenAI conventions named operations.
        None if has(TOOL_NAME) => tool_call(span_name, attributes),
        None if has(OPENLLMETRY_REQUEST) || is_client && has(MODEL) => RawSubject::Model { server: server(attributes) },
        None if is_client && (has(REQUEST) || has(DATABASE)) => {
            server(attributes).map_or(RawSubject::Other, |server| RawSubject::Request { server })
        }
        None => RawSubject::Other,
    }
}

/// What the first dialect that the span speaks calls it.
fn declared_role(attributes: &Attributes) -> Option<Role> {
    let dialects: [(Keys, &[&str], &[&str]); 5] = [
        // The key, its values for a tool call, and its values for a model call.
        (
            OPERATION,
            &["execute_tool", "tool_call"],
            &["chat", "text_completion", "generate_content", "embeddings", "llm_call"],
        ),
        (OPENINFERENCE_KIND, &["TOOL"], &["LLM", "EMBEDDING", "RERANKER"]),
        (OPENLLMETRY_KIND, &["tool"], &[]),
        (VERCEL_OPERATION, &["toolCall"], &["doGenerate", "doStream", "doEmbed"]),
        (MCP_METHOD, &["tools/call"], &[]),
    ];
    dialects.into_iter().find_map(|(key, tools, models)| {
        // Vercel's are like `ai.generateText.doGenerate`.
        let value = attributes.text(key)?.rsplit('.').next()?;
        let among = |values: &[&str]| values.iter().any(|known| known.eq_ignore_ascii_case(value));
        Some(if among(tools) {
            Role::Tool
        } else if among(models) {
            Role::Model
        } else {
            Role::Other
        })
    })
}

fn tool_call(span_name: &str, attributes: &Attributes) -> RawSubject {
    // An MCP client gives the name only as the end of the span's.
    let named = attributes.text(TOOL_NAME).or(attributes.text(OPENLLMETRY_NAME));
    let name = named.unwrap_or_else(|| span_name.rsplit_once(' ').map_or(span_name, |(_, last)| last));

    let parsed;
    let arguments = match attributes.get(TOOL_ARGUMENTS) {
        // Text that only starts as JSON was cut short, and says nothing that can be relied on.
        Some(Value::String(text)) if looks_like_json(text) => {
            parsed = otlp::from_json_text(text);
            parsed.as_ref()
        }
        other => other,
    };
    let arguments = arguments.map(|arguments| unwrapped(arguments, attributes));
    RawSubject::Tool { name: name.to_owned(), intents: tool::intents(name, arguments) }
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
fn unwrapped<'a>(arguments: &'a Value, attributes: &Attributes) -> &'a Value {
    if attributes.get(OPENLLMETRY_KIND).is_some()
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

fn server(attributes: &Attributes) -> Option<RawEndpoint> {
    attributes.text(URL).and_then(endpoint::from_url).or_else(|| {
        let port = match attributes.get(PORT) {
            Some(Value::String(port)) => port.parse().ok()?,
            Some(port) => port.as_u64()?.try_into().ok()?,
            None => endpoint::default_port(attributes.text(SCHEME).or(attributes.text(DATABASE))?)?,
        };
        endpoint::from_host(attributes.text(HOST)?, port)
    })
}
