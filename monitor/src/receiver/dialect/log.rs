//! The log records of Codex, Gemini CLI and Claude Code. Each is written when its call ends, and gives its duration.

use std::borrow::Cow;

use eyewit_core::{model::Status, parse::tool, raw::RawSubject};
use serde_json::{Value, json};

use super::{arguments, attributes::*};

/// The stacks and conventions whose other records are known, and describe no call.
const FAMILIES: [&str; 4] = ["codex.", "gemini_cli.", "claude_code.", "gen_ai."];
const REFUSALS: [&str; 4] = ["reject", "denied", "abort", "timed_out"];

pub enum Record {
    Call { subject: RawSubject, status: Status, duration_ms: u64 },
    Irrelevant,
    Unknown,
}

/// `names` are the record's own name and its body. Claude Code has the full name only in the body.
pub fn read(names: [&str; 2], attributes: &Attributes) -> Record {
    let mut names = attributes.text(EVENT).into_iter().chain(names);
    let Some(name) = names.find(|name| FAMILIES.iter().any(|family| name.starts_with(family))) else {
        return Record::Unknown;
    };
    let status = match (attributes.text(DECISION), attributes.get(SUCCESS)) {
        (Some(decision), _) if REFUSALS.contains(&decision) => Status::Refused,
        (_, Some(success)) if *success == false || success == "false" => Status::Failed,
        _ if name.ends_with("api_error") => Status::Failed,
        _ => Status::Succeeded,
    };
    let subject = match name {
        "codex.tool_result" | "gemini_cli.tool_call" | "claude_code.tool_result" => tool_call(attributes),
        // A call that was allowed has a result too.
        "codex.tool_decision" | "claude_code.tool_decision" if status == Status::Refused => tool_call(attributes),
        "codex.api_request"
        | "codex.websocket_connect"
        | "codex.websocket_request"
        | "gemini_cli.api_response"
        | "gemini_cli.api_error"
        | "claude_code.api_request"
        | "claude_code.api_error" => {
            Some(RawSubject::Model { server: None, name: attributes.owned(MODEL_NAME), tokens: attributes.tokens() })
        }
        _ => return Record::Irrelevant,
    };
    let duration_ms = attributes.number(DURATION).unwrap_or(0);
    subject.map_or(Record::Unknown, |subject| Record::Call { subject, status, duration_ms })
}

fn tool_call(attributes: &Attributes) -> Option<RawSubject> {
    let parameters = arguments::parsed(attributes, LOGGED_PARAMETERS).unwrap_or_default();
    let (served, server) = (parameters["mcp_tool_name"].as_str(), attributes.text(LOGGED_SERVER));
    let name = served.or(attributes.text(LOGGED_TOOL))?;
    // Gemini CLI puts the server's name before the tool's.
    let own_name = server.and_then(|server| name.strip_prefix("mcp_")?.strip_prefix(server)?.strip_prefix('_'));
    let arguments = match parameters["full_command"].as_str() {
        Some(command) => Some(json!({ "command": command })),
        None => arguments::parsed(attributes, LOGGED_ARGUMENTS).map(Cow::into_owned).map(without_shortened),
    };
    Some(RawSubject::Tool {
        name: name.to_owned(),
        id: attributes.owned(TOOL_ID),
        intents: tool::intents(own_name.unwrap_or(name), arguments.as_ref()),
        may_be_remote: served.is_some() || server.is_some() || name.starts_with("mcp_"),
    })
}

/// Claude Code ends a long value with its length, as in `…[2015 chars]`. What is left of it names nothing.
fn without_shortened(mut arguments: Value) -> Value {
    let is_shortened = |text: &str| text.ends_with(" chars]") && text.contains("…[");
    for value in arguments.as_object_mut().into_iter().flat_map(|object| object.values_mut()) {
        if value.as_str().is_some_and(is_shortened) {
            *value = "[REDACTED]".into();
        }
    }
    arguments
}
