//! The attributes that any dialect reads. No other is decoded.

use std::sync::LazyLock;

use eyewit_core::{model::Tokens, parse::endpoint, raw::RawEndpoint};
use foldhash::HashMap;
use serde_json::Value;

/// Attributes that mean the same thing. The first that is there is taken.
pub(super) type Keys = &'static [&'static str];

macro_rules! keys {
    ($($name:ident: $($key:literal)+;)*) => {
        $(pub(super) const $name: Keys = &[$($key),+];)*
        const KNOWN: &[Keys] = &[$($name),*];
    };
}

keys! {
    OPERATION: "gen_ai.operation.name";
    OPENINFERENCE_KIND: "openinference.span.kind";
    OPENLLMETRY_KIND: "traceloop.span.kind";
    OPENLLMETRY_NAME: "traceloop.entity.name";
    OPENLLMETRY_REQUEST: "llm.request.type";
    VERCEL_OPERATION: "ai.operationId";
    MCP_METHOD: "mcp.method.name";
    CODEX_PHASE: "codex.tool.phase";
    CLAUDE_TYPE: "span.type";

    TOOL_NAME: "gen_ai.tool.name" "tool.name" "ai.toolCall.name";
    TOOL_ID: "gen_ai.tool.call.id" "gen_ai.tool.call_id" "ai.toolCall.id" "tool.id" "call_id" "tool_use_id";
    TOOL_TYPE: "gen_ai.tool.type";
    TOOL_ARGUMENTS: "gen_ai.tool.call.arguments" "tool_arguments" "ai.toolCall.input" "ai.toolCall.args"
        "traceloop.entity.input" "input.value" "content";
    AGENT_NAME: "gen_ai.agent.name" "agent.name" "traceloop.entity.name";
    MODEL: "gen_ai.request.model";
    MODEL_NAME: "gen_ai.request.model" "llm.model_name" "ai.model.id" "model";
    INPUT_TOKENS: "gen_ai.usage.input_tokens" "gen_ai.usage.prompt_tokens" "llm.token_count.prompt"
        "ai.usage.inputTokens" "ai.usage.promptTokens" "input_tokens" "input_token_count";
    OUTPUT_TOKENS: "gen_ai.usage.output_tokens" "gen_ai.usage.completion_tokens" "llm.token_count.completion"
        "ai.usage.outputTokens" "ai.usage.completionTokens" "output_tokens" "output_token_count";

    REQUEST: "http.request.method" "http.method" "rpc.system.name" "rpc.system";
    DATABASE: "db.system.name" "db.system";
    URL: "url.full" "http.url";
    SCHEME: "url.scheme" "http.scheme";
    HOST: "server.address" "net.peer.name" "network.peer.address" "net.peer.ip";
    PORT: "server.port" "net.peer.port" "network.peer.port";
    TRANSPORT: "network.transport";

    EVENT: "event.name";
    LOGGED_TOOL: "tool_name" "function_name";
    LOGGED_ARGUMENTS: "arguments" "function_args" "tool_input";
    LOGGED_PARAMETERS: "tool_parameters";
    LOGGED_SERVER: "mcp_server" "mcp_server_name" "mcp_server_scope";
    DURATION: "duration_ms";
    SUCCESS: "success";
    DECISION: "decision";
}

/// The key, if any dialect reads it.
pub fn known_key(key: &[u8]) -> Option<&'static str> {
    static BY_BYTES: LazyLock<HashMap<&[u8], &str>> =
        LazyLock::new(|| KNOWN.iter().copied().flatten().map(|key| (key.as_bytes(), *key)).collect());
    BY_BYTES.get(key).copied()
}

/// The attributes of a span or a log record that have known keys.
#[derive(Default)]
pub struct Attributes(Vec<(&'static str, Value)>);

impl Attributes {
    /// Of a key that is repeated, the last value is kept. An empty value is no value.
    pub fn set(&mut self, key: &'static str, value: Value) {
        self.0.retain(|(known, _)| *known != key);
        if !value.is_null() && value != "" {
            self.0.push((key, value));
        }
    }

    pub(super) fn get(&self, keys: Keys) -> Option<&Value> {
        keys.iter().find_map(|key| self.0.iter().find(|(known, _)| known == key)).map(|(_, value)| value)
    }

    pub(super) fn text(&self, keys: Keys) -> Option<&str> {
        self.get(keys)?.as_str()
    }

    pub(super) fn has(&self, keys: Keys) -> bool {
        self.get(keys).is_some()
    }

    pub(super) fn owned(&self, keys: Keys) -> Option<String> {
        self.text(keys).map(str::to_owned)
    }

    /// Some exporters send every number as text.
    pub(super) fn number(&self, keys: Keys) -> Option<u64> {
        let value = self.get(keys)?;
        let number = value.as_f64().or_else(|| value.as_str()?.parse().ok())?;
        (number >= 0.0).then_some(number.ceil() as u64)
    }

    pub(super) fn tokens(&self) -> Tokens {
        Tokens { input: self.number(INPUT_TOKENS), output: self.number(OUTPUT_TOKENS) }
    }

    pub(super) fn server(&self) -> Option<RawEndpoint> {
        self.text(URL).and_then(endpoint::from_url).or_else(|| {
            let port = match self.has(PORT) {
                true => self.number(PORT)?.try_into().ok()?,
                false => endpoint::default_port(self.text(SCHEME).or(self.text(DATABASE))?)?,
            };
            endpoint::from_host(self.text(HOST)?, port)
        })
    }
}
