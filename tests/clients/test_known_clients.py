"""Each client: a stale rule is found and repaired, and one that survives is left alone.

In a case, what a repair adds stands between « and ».
"""

import re

import pytest
from helpers.desk import Desk

OPEN, CLOSED = "fails-open", "fails-closed"
STEP = "jobs:\n  j:\n    steps:\n      - uses: anthropics/claude-code-action@v1\n        with:\n"
RUN = "jobs:\n  j:\n    steps:\n      - run: "
TOOLSET = '{"type": "mcp_toolset", "mcp_server_name": "shop", '
HOSTED = '{"tools": [{"type": "mcp", "server_label": "shop", '

REPAIRED = [
    ("claude-code", ".claude/settings.json", OPEN, '{"permissions":{"deny":["mcp__shop__refund"«,"mcp__shop__refund_order"»]}}'),
    ("claude-code", "~/.claude/settings.json", OPEN, '{"permissions": {"ask": [\n  "mcp__shop__*und"«,\n  "mcp__shop__refund_order"»\n]}}'),
    ("claude-code", ".claude/settings.local.json", CLOSED, '{"permissions": {"allow": [\n\t"mcp__shop__refund",«\n\t"mcp__shop__refund_order",»\n\t"Read"]}}'),
    ("claude-code", ".claude/settings.json", OPEN, '{"permissions": {"deny": ["mcp__plugin_kit_shop__refund"«, "mcp__plugin_kit_shop__refund_order"»]}}'),
    ("claude-code", ".claude/settings.json", OPEN, '{"permissions": {"deny": ["mcp__claude_ai_Shop__refund"«, "mcp__claude_ai_Shop__refund_order"»]}}'),
    ("claude-code", ".claude/settings.json", OPEN, '{"hooks": {"PreToolUse": [{"matcher": "Bash|mcp__shop__refund«|mcp__shop__refund_order»", "hooks": [{"type": "command", "command": "c"}]}]}}'),
    ("claude-code", "kit/hooks/hooks.json", OPEN, '{"hooks": {"PreToolUse": [{"hooks": [{"if": "mcp__shop__refund", "command": "c"}«, {"if": "mcp__shop__refund_order", "command": "c"}»]}]}}'),
    ("claude-code", ".claude/agents/a.md", OPEN, "---\ndescription: Use when: asked\ndisallowedTools: Bash, mcp__shop__refund«, mcp__shop__refund_order»\n---\n"),
    ("claude-code", "~/.claude/agents/team/a.md", CLOSED, "---\ntools:\n  - Read\n  - mcp__shop__refund # money«\n  - mcp__shop__refund_order»\nname: a\n---\n"),
    ("claude-code", ".claude/skills/s/SKILL.md", CLOSED, "---\nallowed-tools: Bash(git add:*) mcp__shop__refund« mcp__shop__refund_order»\n---\n"),
    ("claude-code", ".claude/commands/c.md", OPEN, "---\r\ndisallowed-tools: ['mcp__shop__refund'«, 'mcp__shop__refund_order'»]\r\n---\r\n"),
    ("claude-code", ".claude/agents/h.md", OPEN, "---\nhooks:\n  PreToolUse:\n    - matcher: mcp__shop__refund«|mcp__shop__refund_order»\n      hooks:\n        - command: c\n---\n"),
    ("claude-code", ".github/workflows/w.yml", OPEN, STEP + '          claude_args: |\n            --max-turns 5\n            --disallowedTools "Bash(rm:*),mcp__shop__refund«,mcp__shop__refund_order»"\n'),
    ("claude-code", ".github/workflows/w.yml", CLOSED, STEP + "          claude_args: '--allowed-tools mcp__shop__refund«,mcp__shop__refund_order»'\n"),
    ("claude-code", ".github/workflows/w.yml", OPEN, STEP + '          settings: |\n            {"permissions": {"deny": [\n              "mcp__shop__refund"«,\n              "mcp__shop__refund_order"»\n            ]}}\n'),
    ("claude-code", ".github/workflows/w.yml", OPEN, STEP + "          disallowed_tools: |\n            mcp__shop__refund«,mcp__shop__refund_order»\n            Bash\n"),
    ("claude-code", ".github/workflows/w.yml", OPEN, RUN + "|\n          claude -p go \\\n            --disallowedTools=mcp__shop__refund«,mcp__shop__refund_order»\n          echo done\n"),
    ("claude-code", ".claude/agents/a.md", OPEN, "---\ndisallowedTools: >- # was mcp__shop\n  mcp__shop__refund«, mcp__shop__refund_order»\n---\n"),
    ("claude-code", ".github/workflows/w.yml", OPEN, STEP + '          disallowed_tools: "Bash\\nmcp__shop__refund«,mcp__shop__refund_order»"\n'),
    ("claude-code", ".github/workflows/w.yml", OPEN, STEP + "          claude_args: --disallowedTools ${{ a || 'Bash' }},mcp__shop__refund«,mcp__shop__refund_order»\n"),
    ("claude-code", ".github/workflows/w.yml", OPEN, STEP + '          settings: |\n            {"k": ${{ toJSON(vars.K) }}, "permissions": {"deny": ["mcp__shop__refund"«, "mcp__shop__refund_order"»]}}\n'),
    ("claude-code", "package.json", OPEN, '{"scripts": {"go": "claude --disallowedTools \\"mcp__shop__refund«,mcp__shop__refund_order»\\" -p x"}}'),
    ("copilot", ".github/workflows/c.yaml", OPEN, RUN + "copilot --deny-tool shop\\(refund\\)«,shop\\(refund_order\\)»\n"),
    ("anthropic-api", "k.yaml", OPEN, "a: 1\r---\rtype: mcp_toolset\rmcp_server_name: shop\rconfigs:\r  refund: {enabled: false}«\r  refund_order: {enabled: false}»\r"),
    ("cursor", "~/.cursor/permissions.json", CLOSED, '{\n  // Größe ✓ 注意\n  "mcpAllowlist": [\n    "Shop:Refund", // 返金«\n    "shop:refund_order",»\n  ],\n}'),
    ("cursor", ".cursor/cli.json", OPEN, '{"permissions": {"allow": ["Mcp(shop:*)"], "deny": ["Mcp(shop:refund)"«, "Mcp(shop:refund_order)"»]}}'),
    ("cursor", ".cursor/permissions.json", OPEN, '{"permissions": {"deny": ["Mcp(*:refund)"«, "Mcp(shop:refund_order)"»]}}'),
    ("vscode", ".vscode/settings.json", OPEN, '{\n  "chat.tools.eligibleForAutoApproval": {\n    "refund": false«,» /* money */«\n    "refund_order": false»\n  }\n}'),
    ("vscode", "~/Library/Application Support/Code/User/settings.json", CLOSED, '{"chat.tools.global.autoApprove": {"mcp_shop_refund": true«, "mcp_shop_refund_order": true»}}'),
    ("vscode", ".github/agents/a.agent.md", CLOSED, "---\ntools: [\n  'search',\n  'io.example/shop/refund',«\n  'io.example/shop/refund_order',»\n]\n---\n"),
    ("vscode", ".github/prompts/p.prompt.md", CLOSED, "---\ntools: [edit, refund«, refund_order», refund_policy]\n---\n"),
    ("vscode", "~/.config/Code/User/prompts/t.toolsets.jsonc", CLOSED, '{"money": {"tools": ["shop/refund"«, "shop/refund_order"»]}}'),
    ("vscode", ".github/agents/b.md", CLOSED, '---\ntools: ["shop/*"]\nmcp-servers:\n  shop:\n    url: https://x\n    tools: ["refund"«, "refund_order"»]\n---\n'),
    ("copilot", "~/.copilot/mcp-config.json", CLOSED, '{"mcpServers": {"shop": {"tools": ["refund"«, "refund_order"»]}}}'),
    ("copilot", ".github/workflows/c.yaml", OPEN, RUN + "copilot --allow-all-tools --deny-tool 'shop(refund)«,shop(refund_order)»'\n"),
    ("openai", "body.json", OPEN, HOSTED + '"require_approval": {"always": {"tool_names": ["refund"«, "refund_order"»]}}}]}'),
    ("openai", "body.json", CLOSED, HOSTED + '"allowed_tools": ["refund"«, "refund_order"»]}]}'),
    ("anthropic-api", "body.json", OPEN, TOOLSET + '"configs": {"refund": {"enabled": false}«, "refund_order": {"enabled": false}»}}'),
    ("anthropic-api", "body.json.template", CLOSED, TOOLSET + '"n": ${N}, "default_config": {"enabled": false}, "configs": {"refund": {"enabled": true}«, "refund_order": {"enabled": true}»}}'),
    ("anthropic-api", "agent.yaml", OPEN, "tools:\n- type: mcp_toolset\n  mcp_server_name: shop\n  configs:\n  - name: refund\n    enabled: false«\n  - name: refund_order\n    enabled: false»\nmodel: m\n"),
    ("codex", "~/.codex/config.toml", OPEN, "[mcp_servers.shop]\ncommand = 'x'\ndisabled_tools = ['refund'«, 'refund_order'»] # money\n"),
    ("codex", ".codex/config.toml", OPEN, '[mcp_servers.shop]\ndefault_tools_approval_mode = "approve"\n[mcp_servers.shop.tools.refund]\napproval_mode = "prompt"«\n\n[mcp_servers.shop.tools.refund_order]\napproval_mode = "prompt"»\n\n[other]\n'),
    ("codex", ".codex/config.toml", CLOSED, '[mcp_servers.shop]\r\ntools.refund.approval_mode = "approve"«\r\ntools.refund_order.approval_mode = "approve"»\r\n'),
    ("gemini-cli", ".gemini/settings.json", OPEN, '{"mcpServers": {"shop": {"excludeTools": ["refund"«, "refund_order"»]}}}'),
    ("gemini-cli", "~/.gemini/policies/p.toml", OPEN, '[[rule]]\nmcpName = "shop"\ntoolName = «[»"refund"«, "refund_order"]»\ndecision = "deny"\npriority = 300\n'),
    ("gemini-cli", "~/.gemini/policies/auto-saved.toml", CLOSED, '[[rule]]\ntoolName = ["mcp_shop_refund"«, "mcp_shop_refund_order"»]\ndecision = "allow"\npriority = 1\n'),
    ("cline", "~/.cline/data/settings/cline_mcp_settings.json", CLOSED, '{"mcpServers": {"shop": {"autoApprove": ["refund"«, "refund_order"»]}}}'),
    ("cline", "~/.cline/data/settings/global-settings.json", OPEN, '{"disabledTools": ["editor", "shop__refund"«, "shop__refund_order"»]}'),
    ("roo", ".roo/mcp.json", OPEN, '{"mcpServers": {"shop": {"alwaysAllow": ["*"], "disabledTools": ["refund"«, "refund_order"»]}}}'),
    ("kiro", ".kiro/settings/mcp.json", OPEN, '{"mcpServers": {"shop": {"disabledTools": ["refund"«, "refund_order"»]}}}'),
    ("kiro", "~/.kiro/settings/permissions.yaml", OPEN, "rules:\n  - {capability: mcp, effect: deny, match: [shop/refund«, shop/refund_order»]}\n"),
    ("kiro", "~/.kiro/settings/permissions.yaml", OPEN, "rules:\n  - capability: mcp\n    effect: allow\n    exclude:\n      - shop/refund«\n      - shop/refund_order»\n"),
    ("kiro", ".kiro/agents/a.json", CLOSED, '{"tools": ["@shop"], "allowedTools": ["@shop/refund"«, "@shop/refund_order"»]}'),
    ("windsurf", ".devin/config.json", OPEN, '{"permissions": {"deny": ["mcp__shop__refund"«, "mcp__shop__refund_order"»]}}'),
    ("zed", "~/.config/zed/settings.json", OPEN, '{"agent": {"tool_permissions": {"tools": {\n  "mcp:shop:refund": {\n    "default": "deny"\n  },«\n  "mcp:shop:refund_order": {\n    "default": "deny"\n  },»\n}}}}'),
    ("zed", "~/AppData/Roaming/Zed/settings.json", CLOSED, '{"agent": {"profiles": {"p": {"context_servers": {"shop": {"tools": {"refund": true«, "refund_order": true»}}}}}}}'),
    ("opencode", "opencode.jsonc", OPEN, '{"permission": {"shop_*": "ask", "shop_refund": "deny"«, "shop_refund_order": "deny"», "bash": "ask"}}'),
    ("opencode", "~/.config/opencode/agent/a.md", OPEN, "---\ntools:\n  shop_refund: false«\n  shop_refund_order: false»\n---\n"),
    ("opencode", "opencode.json", OPEN, '{"permissions": [{"action": "shop_refund", "effect": "ask"}«, {"action": "shop_refund_order", "effect": "ask"}»]}'),
    ("goose", "~/.config/goose/permission.yaml", OPEN, "user:\n  always_allow: []\n  never_allow:\n  - shop__refund«\n  - shop__refund_order»\n"),
    ("goose", "~/.config/goose/config.yaml", CLOSED, "extensions:\n  shop:\n    cmd: x\n    available_tools: [refund«, refund_order»]\n"),
]  # fmt: skip

BY_HAND = [
    ("claude-code", ".claude/settings.json", OPEN, '{"hooks": {"PreToolUse": [{"matcher": "^mcp__shop__(refund)$", "hooks": []}]}}'),
    ("claude-code", ".claude/settings.json", OPEN, '{"hooks": {"Stop": [{"hooks": [{"type": "mcp_tool", "server": "shop", "tool": "refund"}]}]}}'),
    ("claude-code", "etc/managed-settings.json", OPEN, '{"permissions": {"deny": ["mcp__shop__refund"]}}'),
    ("claude-code", "run.sh", OPEN, 'claude -p go --disallowedTools "Bash" "mcp__shop__refund(order:1)"\n'),
    ("claude-code", "agent.ts", OPEN, 'const url = /["]/;\nquery({ prompt, options: { disallowedTools: ["mcp__shop__refund"] } });'),
    ("claude-code", "bin/go", OPEN, "#!/bin/sh\nclaude --disallowed-tools mcp__shop__refund\n"),
    ("claude-code", "a.py", OPEN, 'run(["claude", "--disallowedTools", "Bash", "mcp__shop__refund", "-p", "mcp__shop"])'),
    ("claude-code", "a.py", OPEN, 'Options(hooks={"PreToolUse": [HookMatcher(matcher="mcp__shop__refund", hooks=[check])]})'),
    ("claude-code", "a.ts", OPEN, 'const disallowedTools = ["mcp__shop__refund"]; query({options: {disallowedTools}})'),
    ("claude-code", ".github/workflows/w.yml", OPEN, STEP + '          settings: "{\\"permissions\\":{\\"deny\\":[\\"mcp__shop__refund\\"]}}"\n'),
    ("claude-desktop", "~/Library/Application Support/Claude/mcp-user-tool-toggles.json", OPEN, '{"v": 1, "owners": {"a": {"shop:refund": false}}}'),
    ("copilot", "~/.copilot/permissions-config.json", CLOSED, '{"locations": {"/p": {"tool_approvals": [{"kind": "mcp", "serverName": "shop", "toolName": "refund"}]}}}'),
    ("openai", "a.py", OPEN, 'BLOCKED: list[str] = ["refund"]  # it\'s (\nMCPServerStdio(name="Shop server", tool_filter=create_static_tool_filter(blocked_tool_names=BLOCKED))'),
    ("openai", "a.py", OPEN, 'MCPServerSse(params=p, require_approval={"refund": "always", "find": "never"})'),
    ("openai", "a.py", OPEN, 'MCPServerStdio(name="shop", require_approval={"refund": True, "find": False})'),
    ("openai", "a.py", "dead", 'MCPServerSse(name="shop", require_approval={"never": {"tool_names": ["refund"]}})'),
    ("openai", "a.py", CLOSED, 'HostedMCPTool(tool_config={"server_label": "shop", "require_approval": {"never": {"tool_names": ["refund"]}}})'),
    ("openai", "a.ts", CLOSED, "const allowedTools = ['refund'] as const;\nhostedMcpTool({ serverLabel: 'shop', allowedTools });"),
    ("openai", "a.mjs", OPEN, "new MCPServerStdio({ name: 'shop', toolFilter: createMCPToolStaticFilter({ blocked: [`refund`] }) });"),
    ("anthropic-api", "a.py", OPEN, 'create(tools=[dict(type="mcp_toolset", mcp_server_name="shop", configs={"refund": {"enabled": False}})])'),
    ("gemini-cli", ".gemini/settings.json", OPEN, '{"hooks": {"BeforeTool": [{"matcher": "mcp_shop_refund$", "hooks": []}]}}'),
    ("windsurf", "~/.codeium/windsurf/mcp_config.json", OPEN, '{"mcpServers": {"shop": {"disabledTools": ["refund"]}}}'),
]  # fmt: skip

SURVIVING = [
    (".claude/settings.json", '{"permissions": {"deny": ["mcp__shop", "mcp__shop__refund", "mcp__shop-dev__refund"]}}'),
    (".claude/settings.json", '{"permissions": {"deny": ["mcp__*__refund*"], "allow": ["mcp__shop__*", "mcp__plugin_a_workshop__refund"]}}'),
    (".claude/settings.json", '{"hooks": {"PreToolUse": [{"matcher": "mcp__shop__refund.*", "hooks": []}]}}'),
    (".claude/agents/a.md", "---\ntools: Read, mcp__shop\ndisallowedTools: mcp__shop__find\n---\n"),
    (".cursor/permissions.json", '{"mcpAllowlist": ["SHOP:*", "refund"]}'),
    (".cursor/cli.json", '{"permissions": {"deny": ["Mcp(shop:*)", "Mcp(other:refund)"]}}'),
    (".github/agents/a.agent.md", "---\ntools: [shop/*, shop-dev/refund, search]\n---\n"),
    ("run.sh", "copilot --deny-tool shop --allow-tool 'shell(git:*)'\n# --deny-tool 'shop(gone)'"),
    (".github/mcp.json", '{"mcpServers": {"shop": {"tools": ["*"]}}}'),
    ("body.json", HOSTED + '"require_approval": "always", "allowed_tools": {"read_only": true}}, {"server_label": "other", "allowed_tools": ["refund"]}]}'),
    ("a.py", 'MCPServerStdio(name="shop-dev", tool_filter={"blocked_tool_names": ["refund"]})'),
    ("body.json", TOOLSET + '"default_config": {"enabled": false}, "configs": {"find": {"enabled": true}}}'),
    (".codex/config.toml", '[mcp_servers.shop]\nenabled_tools = ["find"]\n[mcp_servers.shop-dev]\ndisabled_tools = ["refund"]'),
    ("~/.gemini/policies/p.toml", '[[rule]]\nmcpName = "shop"\ntoolName = "*"\ndecision = "deny"\npriority = 1'),
    ("cline_mcp_settings.json", '{"mcpServers": {"shop": {"autoApprove": ["find"]}, "other": {"autoApprove": ["refund"]}}}'),
    (".roo/mcp.json", '{"mcpServers": {"shop": {"alwaysAllow": ["*"]}}}'),
    ("~/.kiro/settings/permissions.yaml", "rules: [{capability: mcp, effect: deny, match: ['shop/ref*']}]"),
    (".devin/config.json", '{"permissions": {"deny": ["mcp__shop__*"]}}'),
    ("~/.config/zed/settings.json", '{"agent": {"tool_permissions": {"default": "deny", "tools": {"mcp:shop:find": {"default": "allow"}}}}}'),
    ("opencode.json", '{"mcp": {"shop_dev": {"command": ["x"]}}, "permission": {"shop_dev_refund": "deny", "shop_ref*": "deny"}}'),
    ("~/.config/goose/permission.yaml", "user:\n  never_allow: [shop__find, other__refund]"),
]  # fmt: skip


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    desk.declare(("refund", "refund_order"))
    return desk


@pytest.mark.parametrize(("client", "name", "effect", "text"), REPAIRED)
def test_a_stale_rule_is_found_and_repaired(desk, client, name, effect, text):
    before = re.sub("«.*?»", "", text, flags=re.DOTALL)
    desk.write(name, before)
    flags = ["--grants"] if effect == CLOSED else []
    report = desk.report("--fix", *flags)
    assert desk.read(name) == re.sub("[«»]", "", text)
    [finding] = report["fixed"]
    assert (finding["client"], finding["effect"], finding["name"]) == (client, effect, "refund")
    assert (desk.project / finding["file"]).samefile(desk.path(name))
    assert finding["entry"] in before.splitlines()[finding["line"] - 1].replace("\\", "")
    assert (report["findings"], report["problems"]) == ([], [])


@pytest.mark.parametrize(("client", "name", "effect", "text"), BY_HAND)
def test_a_stale_rule_goes_to_a_person(desk, client, name, effect, text):
    desk.write(name, text)
    [finding] = desk.report("--fix", "--grants")["findings"]
    assert (finding["client"], finding["effect"], finding["successor"], desk.read(name)) == (
        client,
        effect,
        "refund_order",
        text,
    )
    assert finding["suggestion"] or client == "claude-desktop"


@pytest.mark.parametrize(("name", "text"), SURVIVING)
def test_a_surviving_rule_is_left_alone(desk, name, text):
    desk.write(name, text)
    assert (desk.stale("--fix", "--grants"), desk.read(name)) == ([], text)
    assert desk.report()["durability"] or name == "a.py"
