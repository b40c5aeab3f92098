//! Understanding raw content: shell scripts, and what a tool call says that it does.
