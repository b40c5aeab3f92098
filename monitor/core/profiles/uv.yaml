# `uv run` and `uvx`, when they launch an agent or a tool server.
name: uv
programs: ["**/bin/{uv,uvx}"]
folders: { UV_CACHE_DIR: $HOME/.cache/uv, UV_TOOL_DIR: $HOME/.local/share/uv/tools }
housekeeping:
  - name: environments
    kinds: [create, write, truncate, delete, rename, link, attr]
    targets:
      - $UV_CACHE_DIR{,/**}
      - $UV_TOOL_DIR{,/**}
      - $WORKSPACE/{.venv,.venv/**,uv.lock}
      - $TMPDIR/{uv-*.lock,.tmp??????}
  - { name: folders, kinds: [create], folders: true, targets: ["$HOME/{.cache,.local,.local/share,.local/share/uv}"] }
  - { name: index, kinds: [dns, connect], targets: ["{pypi.org,files.pythonhosted.org}{,:443}"] }
  - { name: itself, kinds: [exec], role: server, targets: ["**/bin/uv"] }
  - name: program
    kinds: [exec]
    role: server
    targets: ["**/bin/python{,[0-9]*}", "$UV_CACHE_DIR/**/bin/*", "$UV_TOOL_DIR/*/bin/*", "$WORKSPACE/.venv/bin/*"]
