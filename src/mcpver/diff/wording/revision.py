"""Two versions of a text, prepared for comparing what they state, and the differences that result."""

from functools import cached_property

from msgspec import Struct

from mcpver.diff.wording.sentences import (
    Sentence,
    collect_terms,
    join_claims,
    select_absent,
    split_sentences,
    unite_terms,
)
from mcpver.diff.wording.terms import dice_similarity
from mcpver.diff.wording.tokens import tokenise
from mcpver.support.phrasing import show_value

# Sentences are compared with one another, so only this many on each side are. It keeps the cost linear.
MAX_COMPARED = 200
_SAME_SENTENCE = 0.5
# A text of up to this many terms is about one thing, so any two of its statements are related.
_SHORT_TEXT = 40
# An edit of up to this many sentences was made for their sake.
FEW_SENTENCES = 2
_FEW_TERMS = 8


class Difference(Struct, frozen=True):
    """One thing that the two texts state differently."""

    # For the message, such as '"dollars" became "cents"'.
    evidence: str
    # False if it may just as well be a paraphrase or a shortening.
    is_certain: bool
    # The words that went and came. A change to the schema may account for them.
    old: str = ""
    new: str = ""


def describe_difference(old: str, new: str, *, is_certain: bool = True, label: str = "") -> Difference:
    """Make the difference for words that were replaced, removed or added. `label` says what they state."""
    if old and new:
        evidence = f"{show_value(old, 30)} became {show_value(new, 30)}"
    else:
        evidence = f"{show_value(old or new, 60)} {'removed' if old else 'added'}"
    return Difference(f"{label} {evidence}".lstrip(), is_certain, old, new)


class TextContext(Struct, frozen=True):
    """What the definition around a text says about it."""

    # The name of the parameter that the text describes, or "" if it describes no parameter.
    parameter: str = ""
    # The names of the parameters that the text may speak of, and their old descriptions.
    neighbours: str = ""
    # The rest are words of the two texts. These, in lower case, are the names and values that are gone.
    lost: frozenset[str] = frozenset()
    # The values that the new schema states, so that a description need not, in lower case.
    stated: frozenset[str] = frozenset()
    # The tools and parameters that there are now, in lower case.
    current_names: frozenset[str] = frozenset()
    # The parameters that only the new definition has.
    new_parameters: frozenset[str] = frozenset()


class Revision:
    """The sentences of an old and a new text."""

    def __init__(self, old: tuple[Sentence, ...], new: tuple[Sentence, ...], context: TextContext) -> None:
        self.old, self.new, self.context = old, new, context
        self.removed = select_absent(old, new)
        self.added = select_absent(new, old)
        self.old_text, self.new_text = join_claims(old), join_claims(new)
        self.old_terms, self.new_terms = unite_terms(old), unite_terms(new)
        # What the parameter's name says, or the schema, is neither lost nor gained by the text.
        known = collect_terms(" ".join([context.parameter, *context.lost, *context.stated]))
        self.lost_terms = self.old_terms - self.new_terms - known
        self.gained_terms = self.new_terms - self.old_terms - known

    @classmethod
    def read(cls, old: str, new: str, context: TextContext) -> "Revision":
        """Split both texts into sentences."""
        return cls(split_sentences(old), split_sentences(new), context)

    @property
    def is_short(self) -> bool:
        """Whether the parts that changed are short on both sides."""
        return max(len(unite_terms(self.removed)), len(unite_terms(self.added))) <= _SHORT_TEXT

    @property
    def is_targeted(self) -> bool:
        """Whether the edit takes out so little that it does so on purpose, and not to shorten the text."""
        most_lost = min(len(self.old_terms) / 2, _FEW_TERMS)
        return len(self.removed) <= FEW_SENTENCES and len(self.lost_terms) <= most_lost

    @cached_property
    def pairs(self) -> list[tuple[Sentence, Sentence]]:
        """Each removed sentence that was only edited, with the added sentence that it became."""
        if len(self.removed) == len(self.added) == 1 and len(self.old) == len(self.new):
            return [(self.removed[0], self.added[0])]
        candidates = list(self.added[:MAX_COMPARED])
        pairs = []
        for old in self.removed[:MAX_COMPARED]:
            scores = [dice_similarity(old.terms, new.terms) for new in candidates]
            if scores and max(scores) >= _SAME_SENTENCE:
                pairs.append((old, candidates.pop(scores.index(max(scores)))))
        return pairs

    @cached_property
    def added_for_old_calls(self) -> tuple[Sentence, ...]:
        """The added sentences, without those about a new parameter, which no old call has."""
        names = self.context.new_parameters
        if not names:
            return self.added
        return tuple(
            sentence
            for sentence in self.added
            if names.isdisjoint(
                token.text for token in tokenise(sentence.claim) if token.role == "identifier"
            )
        )
