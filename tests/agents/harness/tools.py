"""The script's calls, as each stack's own tools take them."""

import json

from .script import Call, shell, write
from .site import WEB, WORK


def absolute(path: object) -> str:
    return str(WORK / str(path))


def to_own_tools(call: Call) -> Call:
    match call.tool, call.arguments:
        case "edit_file", {"path": str(path), "new": str(new)}:
            return write(path, new)
        case "search_files", {"pattern": pattern}:
            return shell(f"grep -n {pattern} README.md")
        case _:
            return call


def to_langchain_shell(call: Call) -> Call:
    call = to_own_tools(call)
    return Call("shell", call.arguments) if call.tool == "run_shell" else call


def to_codex(call: Call) -> Call:
    match call.tool, call.arguments:
        case "run_shell", {"command": command}:
            return Call("exec_command", {"cmd": command, "yield_time_ms": 2000 if "sleep 6" in str(command) else 30000})
        case "write_file", {"path": path, "content": str(content)}:
            lines = "".join(f"+{line}\n" for line in content.splitlines())
            return Call("apply_patch", {"": f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n"})
        case "edit_file", {"path": path, "old": old, "new": new}:
            return Call(
                "apply_patch", {"": f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch\n"}
            )
        case "search_files", _:
            return to_codex(to_own_tools(call))
        case "read_file", {"path": path}:
            return to_codex(shell(f"cat {path}"))
        case _:
            return Call(f"mcp__tools::{call.tool}", call.arguments)


def to_codex_code_mode(call: Call) -> Call:
    """Its sandbox has a network of its own, so even loopback is reached through the proxy."""
    if WEB in str(call.arguments.get("command")):
        call = shell(f"export no_proxy= NO_PROXY= npm_config_noproxy= NPM_CONFIG_NOPROXY=; {call.arguments['command']}")
    call = to_codex(call)
    name, arguments = call.tool.replace("::", "__"), call.arguments.get("", call.arguments)
    return Call("exec", {"": f"text(await tools.{name}({json.dumps(arguments)}));"})


def to_gemini(call: Call) -> Call:
    match call.tool, call.arguments:
        case "run_shell", arguments:
            return Call("run_shell_command", arguments)
        case "write_file" | "read_file", {"path": path, **rest}:
            return Call(call.tool, {"file_path": path, **rest})
        case "edit_file", {"path": path, "old": old, "new": new}:
            return Call("replace", {"file_path": path, "instruction": "edit", "old_string": old, "new_string": new})
        case "search_files", arguments:
            return Call("grep_search", arguments)
        case _:
            return Call(f"mcp_tools_{call.tool}", call.arguments)


def to_claude(call: Call) -> Call:
    match call.tool, call.arguments:
        case "run_shell", arguments:
            return Call("Bash", arguments)
        case "write_file" | "read_file", {"path": path, **rest}:
            return Call("Write" if rest else "Read", {"file_path": absolute(path), **rest})
        case "edit_file", {"path": path, "old": old, "new": new}:
            return Call("Edit", {"file_path": absolute(path), "old_string": old, "new_string": new})
        case "search_files", arguments:
            return Call("Grep", arguments)
        case "delegate", {"task": task}:
            return Call("Agent", {"description": task, "prompt": task, "run_in_background": False})
        case _:
            return Call(f"mcp__tools__{call.tool}", call.arguments)
