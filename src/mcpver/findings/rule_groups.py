"""The groups of rules that several features treat alike."""

MEANING_CHANGE_RULES = ("meaning-changed", "text-rewritten")
_HARMLESS_EDIT_RULES = ("text-edited", "text-corrected")
# A model that acts on the old text could be misled.
MISLEADING_RULES = (*MEANING_CHANGE_RULES, "meaning-in-doubt")
# An edited text gets one of these, depending on the words that differ.
WORDING_RULES = (*MISLEADING_RULES, *_HARMLESS_EDIT_RULES)
# A fingerprint includes the rule, and versions of mcpver differ in the rule that they give an edit. So a
# sign-off counts if it names the same two texts under any of these. A new one is made under "text-edited".
TEXT_FINGERPRINT_RULES = (*MEANING_CHANGE_RULES, *_HARMLESS_EDIT_RULES, "metadata-changed")

DEFAULT_RULES = ("default-changed", "default-edited")
# The server no longer has a parameter under the name that its callers send.
LOST_PARAMETER_RULES = ("parameter-removed", "parameter-renamed")
