"""The types of Claude Code's settings, as of version 2.1.358.

For each of these, a wrong value makes it ignore the whole file. Rare settings and administrators' are left out.
"""

from collections.abc import Callable, Mapping

from msgspec import Struct

from mcpver.support.documents.node import Node
from mcpver.support.json_value import is_number


class SettingType(Struct, frozen=True):
    """The values that a setting may have."""

    description: str
    accepts: Callable[[object], bool]
    # The types of an object's members, and the keys that it must have.
    members: Mapping[str, "SettingType"] = {}
    required: tuple[str, ...] = ()
    # The type of every item of a list, or of every member of an object.
    each: "SettingType | None" = None
    # Gives more requirements, which depend on the value.
    refine: Callable[[Node], "SettingType | None"] = lambda _: None


def _make_object(*required: str, **members: SettingType) -> SettingType:
    return SettingType("an object", lambda value: isinstance(value, dict), members, required)


def _make_list(each: SettingType | None) -> SettingType:
    return SettingType("a list", lambda value: isinstance(value, list), each=each)


def _make_map(each: SettingType) -> SettingType:
    return SettingType("an object", lambda value: isinstance(value, dict), each=each)


def _make_choice(*words: str) -> SettingType:
    description = f"one of {', '.join(words)}" if len(words) > 1 else f'"{words[0]}"'
    return SettingType(description, lambda value: value in words)


def _make_number(description: str, is_in_range: Callable[[float], bool]) -> SettingType:
    def accepts(value: object) -> bool:
        return is_number(value) and is_in_range(value)

    return SettingType(description, accepts)


_STRING = SettingType("a string", lambda value: isinstance(value, str))
_BOOLEAN = SettingType("true or false", lambda value: isinstance(value, bool))
_STRINGS = _make_list(_STRING)
_SERVER_KEYS = SettingType("a list", lambda value: isinstance(value, list | str))
_COUNT = _make_number("a whole number above 0", lambda number: number > 0 and number % 1 == 0)
_DISABLE = _make_choice("disable")

_STRING_KEYS = """
    $schema advisorModel agent apiKeyHelper attributionProject autoMemoryDirectory awsAuthRefresh
    awsCredentialExport claudeMd customHeadersHelper downloadsMirrorUrl gcpAuthRefresh language
    minimumVersion model modelCatalogPublicKey modelCatalogUrl otelHeadersHelper outputStyle plansDirectory
    pluginTrustMessage prUrlTemplate processWrapper proxyAuthHelper requiredMaximumVersion
    requiredMinimumVersion timeZone
"""
_BOOLEAN_KEYS = """
    agentPushNotifEnabled allowAllClaudeAiMcps allowClaudeInChromeWithManagedMcp allowManagedHooksOnly
    allowManagedMcpServersOnly allowManagedPermissionRulesOnly allowNestedModelAccessUnderForceLogin
    alwaysThinkingEnabled autoCompactEnabled autoContinueAtUsageLimit autoDreamEnabled autoMemoryEnabled
    autoScrollEnabled autoUploadSessions awaySummaryEnabled bashEditDiffEnabled channelsEnabled
    clawdFileProgressEnabled disableAgentView disableAllHooks disableArtifact disableBundledSkills
    disableClaudeAiConnectors disableCommandPluginSources disableLocalMcpServers disableRemoteControl
    disableReplyCheck disableSideloadFlags disableSkillShellExecution disableWindowsBashCommandSplit
    disableWorkflows doneMeansMerged emojiCompletionEnabled enableAllProjectMcpServers enableArtifact
    enableWorkflows enforceAvailableModels fastMode fastModePerSessionOptIn fileCheckpointingEnabled
    forceRemoteSettingsRefresh idleCompaction includeCoAuthoredBy includeGitInstructions
    inputNeededNotifEnabled isolatePeerMachines keepAwakeWhileWorking precomputeCompactionEnabled
    prefersReducedMotion promptSuggestionEnabled remoteControlAtStartup respectGitignore
    respondToBashCommands responseComparisonEnabled sessionTitleUpdatesEnabled showClearContextOnPlanAccept
    showMessageTimestamps showThinkingSummaries showTurnDuration skipDangerousModePermissionPrompt
    skipWebFetchPreflight skipWorkflowUsageWarning spinnerTipsEnabled switchModelsOnFlag syncClaudeAiPlugins
    syncClaudeAiSkills syntaxHighlightingDisabled terminalProgressBarEnabled terminalTitleFromRename
    todoFeatureEnabled totalTokensReminderAfterUserTurn verbose wheelScrollAccelerationEnabled
    workflowKeywordTriggerEnabled wslInheritsWindowsSettings
"""
_STRINGS_KEYS = """
    allowedHttpHookUrls availableModels claudeMdExcludes companyAnnouncements
    fallbackModel httpHookAllowedEnvVars
    pluginSuggestionMarketplaces
"""
_COUNT_KEYS = """
    cleanupPeriodDays skillListingMaxDescChars totalTokensReminderBudget
"""

_HANDLERS = {
    "command": _make_object(
        "command", command=_STRING, args=_STRINGS, shell=_make_choice("bash", "powershell")
    ),
    "prompt": _make_object("prompt", prompt=_STRING),
    "agent": _make_object("prompt", prompt=_STRING),
    "http": _make_object("url", url=_STRING, headers=_make_map(_STRING)),
    "mcp_tool": _make_object("server", "tool", server=_STRING, tool=_STRING),
}
_HANDLER = SettingType(
    "an object",
    lambda value: isinstance(value, dict),
    members={
        "type": _make_choice(*_HANDLERS),
        "if": _STRING,
        "timeout": _make_number("a number above 0", lambda number: number > 0),
        "statusMessage": _STRING,
        "once": _BOOLEAN,
    },
    required=("type",),
    refine=lambda handler: _HANDLERS.get(handler["type"].text),
)
_GUARD_HOOKS = SettingType(
    "a list",
    lambda value: value is None or isinstance(value, list),
    each=_make_object("hooks", matcher=_STRING, hooks=_make_list(_HANDLER)),
)
# A mistake in a hook of any other event costs only that hook.
_HOOKS = SettingType(
    "an object",
    lambda value: not (isinstance(value, list) and any(item.members() for item in value)),
    members={"PreToolUse": _GUARD_HOOKS, "PermissionRequest": _GUARD_HOOKS},
)
_MISPLACED_HOOKS = SettingType('inside "hooks"', lambda value: value in (None, []))

_PERMISSIONS = _make_object(
    allow=_make_list(None),
    deny=_make_list(None),
    ask=_make_list(None),
    defaultMode=_make_choice(
        "acceptEdits", "auto", "bypassPermissions", "default", "dontAsk", "manual", "plan"
    ),
    disableBypassPermissionsMode=_DISABLE,
    disableAutoMode=_DISABLE,
    denyInsteadOfPrompting=_BOOLEAN,
    additionalDirectories=_STRINGS,
)
_SANDBOX = _make_object(
    enabled=_BOOLEAN,
    failIfUnavailable=_BOOLEAN,
    autoAllowBashIfSandboxed=_BOOLEAN,
    allowUnsandboxedCommands=_BOOLEAN,
    enableWeakerNestedSandbox=_BOOLEAN,
    excludedCommands=_STRINGS,
    network=_make_object(allowedDomains=_STRINGS, allowUnixSockets=_STRINGS, allowLocalBinding=_BOOLEAN),
    filesystem=_make_object(allowWrite=_STRINGS, denyWrite=_STRINGS, denyRead=_STRINGS),
)
_COMMAND = _make_object("type", "command", type=_make_choice("command"), command=_STRING)

SETTINGS = _make_object(
    **dict.fromkeys(_STRING_KEYS.split(), _STRING),
    **dict.fromkeys(_BOOLEAN_KEYS.split(), _BOOLEAN),
    **dict.fromkeys(_STRINGS_KEYS.split(), _STRINGS),
    **dict.fromkeys(_COUNT_KEYS.split(), _COUNT),
    permissions=_PERMISSIONS,
    hooks=_HOOKS,
    PreToolUse=_MISPLACED_HOOKS,
    PermissionRequest=_MISPLACED_HOOKS,
    sandbox=_SANDBOX,
    statusLine=_COMMAND,
    fileSuggestion=_COMMAND,
    env=_make_object(),
    attribution=SettingType(
        "an object, true or false",
        lambda value: isinstance(value, dict | bool),
        members={"commit": _STRING, "pr": _STRING},
    ),
    enabledPlugins=_make_map(
        SettingType("true, false or a list", lambda value: isinstance(value, bool | list))
    ),
    modelOverrides=_make_map(_STRING),
    skillOverrides=_make_map(_make_choice("on", "name-only", "user-invocable-only", "off")),
    pluginConfigs=_make_map(_make_object()),
    spinnerVerbs=_make_object("mode", "verbs", mode=_make_choice("append", "replace"), verbs=_STRINGS),
    worktree=_make_object(
        symlinkDirectories=_STRINGS, sparsePaths=_STRINGS, baseRef=_make_choice("fresh", "head")
    ),
    voice=_make_object(enabled=_BOOLEAN, mode=_make_choice("hold", "tap")),
    breakReminder=_make_object(enabled=_BOOLEAN, intervalMinutes=_COUNT),
    quietHours=_make_object(enabled=_BOOLEAN, start=_STRING, end=_STRING),
    remote=_make_object(defaultEnvironmentId=_STRING),
    sshConfigs=_make_list(_make_object("id", "name", "sshHost")),
    feedbackSurveyRate=_make_number("a number from 0 to 1", lambda number: 0 <= number <= 1),
    skillListingBudgetFraction=_make_number("a number above 0, up to 1", lambda number: 0 < number <= 1),
    autoUpdatesChannel=_make_choice("latest", "stable", "rc"),
    defaultShell=_make_choice("bash", "powershell"),
    daemonColdStart=_make_choice("transient", "ask"),
    feedbackDrafts=_make_choice("notify", "quiet", "off"),
    workflowSizeGuideline=_make_choice("unrestricted", "small", "medium", "large"),
    timeFormat=_STRING,
    enabledMcpjsonServers=_SERVER_KEYS,
    disabledMcpjsonServers=_SERVER_KEYS,
    disableAutoMode=_DISABLE,
    tui=_make_choice("default", "fullscreen"),
)
