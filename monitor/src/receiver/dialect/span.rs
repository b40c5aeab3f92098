//! Spans: OpenTelemetry GenAI, OpenInference, OpenLLMetry, Vercel AI, MCP, Codex's and Claude Code's, and client spans.

use eyewit_core::{
    model::{Source, StepKind},
    parse::tool,
    raw::{RawIntent, RawSubject},
};

use super::{arguments, attributes::*};

/// The span event in which older instrumentation puts a tool's arguments.
pub const TOOL_EVENT: &[u8] = b"gen_ai.tool.message";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Client,
    Server,
    Other,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Tool,
    Model,
    Handshake,
    Step(StepKind),
}

const AGENT: Role = Role::Step(StepKind::Agent);
const HANDOFF: Role = Role::Step(StepKind::Handoff);
const RETRIEVAL: Role = Role::Step(StepKind::Retrieval);

type Roles = &'static [(Role, &'static [&'static str])];

/// Each dialect's attribute, and the role of its values. Any other value is a step of a workflow.
#[rustfmt::skip]
const DIALECTS: [(Keys, Roles); 7] = [
    (OPERATION, &[
        (Role::Tool, &["execute_tool", "tool_call"]),
        (Role::Model, &["chat", "text_completion", "generate_content", "embeddings", "llm_call"]),
        (AGENT, &["invoke_agent", "create_agent", "agent_call"]),
        (HANDOFF, &["handoff", "agent_handoff"]),
        (RETRIEVAL, &["retrieval"]),
    ]),
    (OPENINFERENCE_KIND, &[
        (Role::Tool, &["TOOL"]),
        (Role::Model, &["LLM", "EMBEDDING", "RERANKER"]),
        (AGENT, &["AGENT"]),
        (RETRIEVAL, &["RETRIEVER"]),
    ]),
    (OPENLLMETRY_KIND, &[(Role::Tool, &["tool"]), (AGENT, &["agent"]), (HANDOFF, &["handoff"])]),
    (VERCEL_OPERATION, &[(Role::Tool, &["toolCall"]), (Role::Model, &["doGenerate", "doStream", "doEmbed"])]),
    (MCP_METHOD, &[
        (Role::Tool, &["tools/call"]),
        (Role::Handshake, &["initialize", "server/discover"]),
        (RETRIEVAL, &["resources/read"]),
    ]),
    (CODEX_PHASE, &[(Role::Tool, &["dispatch"])]),
    (CLAUDE_TYPE, &[(Role::Tool, &["tool"]), (Role::Model, &["llm_request"])]),
];

pub fn source(kind: Kind, attributes: &Attributes) -> Source {
    match kind {
        _ if !attributes.has(MCP_METHOD) => Source::Span,
        Kind::Server => Source::McpServer,
        Kind::Client | Kind::Other => Source::McpClient,
    }
}

/// Whether it is a tool call whose arguments may be in its events.
pub fn lacks_arguments(attributes: &Attributes) -> bool {
    (attributes.has(TOOL_NAME) || declared_role(attributes) == Some(Role::Tool)) && !attributes.has(TOOL_ARGUMENTS)
}

pub fn subject(span_name: &str, kind: Kind, attributes: &Attributes) -> RawSubject {
    let (has, is_client) = (|keys| attributes.has(keys), kind == Kind::Client);
    // From before the GenAI conventions named operations.
    let implied = || match has(TOOL_NAME) {
        true => Some(Role::Tool),
        false => (has(OPENLLMETRY_REQUEST) || is_client && has(MODEL)).then_some(Role::Model),
    };
    let request = || attributes.server().map(|server| RawSubject::Request { server });
    let step = |kind| RawSubject::Step { kind, name: attributes.owned(AGENT_NAME) };
    match declared_role(attributes).or_else(implied) {
        // OpenInference reports a hand-off as a tool without a name.
        Some(Role::Tool) if !has(TOOL_NAME) && span_name.starts_with("handoff") => step(StepKind::Handoff),
        Some(Role::Tool) => tool_call(span_name, kind, attributes),
        Some(Role::Model) => RawSubject::Model {
            server: attributes.server(),
            name: attributes.owned(MODEL_NAME),
            tokens: attributes.tokens(),
        },
        Some(Role::Handshake) if is_client && !is_over_network(attributes) => RawSubject::Handshake,
        Some(Role::Handshake) => request().filter(|_| is_client).unwrap_or_else(|| step(StepKind::Workflow)),
        Some(Role::Step(kind)) => step(kind),
        None if is_client && (has(REQUEST) || has(DATABASE)) => request().unwrap_or(RawSubject::Other),
        None => RawSubject::Other,
    }
}

/// What the first dialect that the span speaks calls it.
fn declared_role(attributes: &Attributes) -> Option<Role> {
    DIALECTS.iter().find_map(|(key, roles)| {
        // Vercel's are like `ai.generateText.doGenerate`.
        let value = attributes.text(key)?;
        let value = if *key == VERCEL_OPERATION { value.rsplit('.').next()? } else { value };
        let role = roles.iter().find(|(_, values)| values.iter().any(|known| known.eq_ignore_ascii_case(value)));
        Some(role.map_or(Role::Step(StepKind::Workflow), |(role, _)| *role))
    })
}

fn is_over_network(attributes: &Attributes) -> bool {
    attributes.has(HOST) || attributes.text(TRANSPORT).is_some_and(|transport| transport != "pipe")
}

fn tool_call(span_name: &str, kind: Kind, attributes: &Attributes) -> RawSubject {
    // An MCP client gives the name only as the end of the span's.
    let named = [TOOL_NAME, OPENLLMETRY_NAME, LOGGED_TOOL].into_iter().find_map(|keys| attributes.text(keys));
    let name = named.unwrap_or_else(|| span_name.rsplit_once(' ').map_or(span_name, |(_, last)| last));
    let arguments = arguments::parsed(attributes, TOOL_ARGUMENTS);
    let is_hosted = attributes.text(TOOL_TYPE).is_some_and(|kind| kind != "function");
    let server = attributes.server().filter(|_| kind != Kind::Server);
    RawSubject::Tool {
        name: name.to_owned(),
        id: attributes.owned(TOOL_ID),
        may_be_remote: is_hosted || server.is_some() || attributes.has(MCP_METHOD) || name.starts_with("mcp_"),
        // A call to a server elsewhere does nothing here but reach it.
        intents: match server {
            Some(server) if attributes.has(MCP_METHOD) => vec![RawIntent::Reach(Some(server))],
            _ => tool::intents(name, arguments.as_deref().map(|arguments| arguments::unwrapped(arguments, attributes))),
        },
    }
}
