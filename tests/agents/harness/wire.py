"""A model's answer in each provider's format. An answer is JSON, or a list of server-sent events."""

import json
from typing import Any

from .script import Call

Json = dict[str, Any]
Calls = dict[str, Call]

LAST_WORD = "done"


def answer(path: str, request: Json, calls: Calls) -> Json | list[Json] | None:
    """`calls` are by their ids. None if the path is not a model's."""
    if "chat/completions" in path:
        return chat(calls)
    if "/responses" in path:
        return responses(calls, request.get("stream", False))
    if "enerateContent" in path:
        return [gemini(calls)] if "stream" in path else gemini(calls)
    if path.partition("?")[0].endswith("/messages"):
        return anthropic(calls)
    return None


def chat(calls: Calls) -> Json:
    message: Json = {"role": "assistant", "content": None if calls else LAST_WORD}
    if calls:
        message["tool_calls"] = [
            {"id": id, "type": "function", "function": {"name": call.tool, "arguments": json.dumps(call.arguments)}}
            for id, call in calls.items()
        ]
    return {
        "id": "chat",
        "object": "chat.completion",
        "created": 1,
        "model": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
        "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15},
    }


def responses(calls: Calls, streams: bool) -> Json | list[Json]:
    def item(id: str, call: Call) -> Json:
        named = {"id": f"item_{id}", "call_id": id, "name": call.tool, "status": "completed"}
        if "::" in call.tool:
            named["namespace"], named["name"] = call.tool.split("::")
        if "" in call.arguments:
            return {"type": "custom_tool_call", "input": call.arguments[""], **named}
        return {"type": "function_call", "arguments": json.dumps(call.arguments), **named}

    text = {"type": "output_text", "text": LAST_WORD, "annotations": []}
    message = {"type": "message", "id": "last", "role": "assistant", "status": "completed", "content": [text]}
    items = [item(id, call) for id, call in calls.items()] or [message]
    usage = {
        "input_tokens": 10,
        "output_tokens": 5,
        "total_tokens": 15,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    response = {
        "id": "response",
        "object": "response",
        "created_at": 1,
        "model": "scripted",
        "status": "completed",
        "output": items,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": usage,
    }
    events: list[Json] = [
        {"type": "response.created", "response": {"id": "response"}},
        *({"type": "response.output_item.done", "item": item} for item in items),
        {"type": "response.completed", "response": response},
    ]
    return events if streams else response


def gemini(calls: Calls) -> Json:
    parts: list[Json] = [{"functionCall": {"name": call.tool, "args": call.arguments}} for call in calls.values()]
    content = {"role": "model", "parts": parts or [{"text": LAST_WORD}]}
    return {
        "candidates": [{"index": 0, "finishReason": "STOP", "content": content}],
        "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15},
        "modelVersion": "scripted",
    }


def anthropic(calls: Calls) -> list[Json]:
    blocks: list[tuple[Json, Json]] = [
        (
            {"type": "tool_use", "id": id, "name": call.tool, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)},
        )
        for id, call in calls.items()
    ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": LAST_WORD})]
    usage = {"input_tokens": 10, "output_tokens": 5}
    id = f"message_{next(iter(calls), 'last')}"
    message = {"id": id, "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage}
    events: list[Json] = [{"type": "message_start", "message": message}]
    for index, (block, delta) in enumerate(blocks):
        events += [
            {"type": "content_block_start", "index": index, "content_block": block},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    ending = {"stop_reason": "tool_use" if calls else "end_turn"}
    return [*events, {"type": "message_delta", "delta": ending, "usage": usage}, {"type": "message_stop"}]
