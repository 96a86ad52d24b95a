// Runs the plans of step_data.py as mcpver.migrations does. Nothing is changed in place: a step gives back the
// very value that it got if there is nothing to convert, and `undefined` stands for a value that is not there.

/*:: type Json = any; */

/*:: type Path = (string | number)[]; */

/*:: type Primitive = (value: Json, step: Json) => Json; */

/** A value cannot be converted without loss. The message is for the caller. */
class Refusal extends Error {}

/** Runs a call's arguments through the steps of the branch that it selects. The last branch takes any call. */
function convertCall(plan /*: Json */, args /*: Json */) /*: Json */ {
  for (const branch of plan.branches) {
    const outcome = runBranch(branch, args);
    if (outcome) return outcome;
  }
}

/** Gives nothing if the call is for another branch. */
function runBranch(branch /*: Json */, args /*: Json */) /*: Json */ {
  const outcome = { branch, args, used: [], refusal: "" };
  let hasShownAge = false; // only with ambiguities
  let ambiguity = ""; // only with ambiguities
  for (const step of branch.steps) {
    const converted = tryStep(outcome.args, step);
    if (converted === undefined) return undefined; // only with splits
    if (converted === outcome.args) continue;
    // Only a pin applies such a step, because an old and a new value look alike.
    ambiguity ||= step.ambiguity; // only with ambiguities
    if (step.ambiguity) continue; // only with ambiguities
    noteUsedMigrations(outcome, step); // only with oldParameters
    if (converted instanceof Refusal) return { ...outcome, refusal: converted.message };
    hasShownAge ||= step.showsAge; // only with ambiguities
    outcome.args = converted;
  }
  if (hasShownAge && ambiguity) outcome.refusal = ambiguity; // only with ambiguities
  return outcome;
}

function noteUsedMigrations({ args, used } /*: Json */, step /*: Json */) /*: void */ {
  for (const { migration, path } of step.sources) {
    if (!used.includes(migration) && valueAt(args, path) !== undefined) used.push(migration);
  }
}

function tryStep(value /*: Json */, step /*: Json */) /*: Json */ {
  try {
    return applyStep(value, step);
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}

function applyStep(value /*: Json */, step /*: Json */) /*: Json */ {
  return STEPS[step.op]/*:: ! */(value, step);
}

/** Takes a structured result back to the caller's form, or throws a Refusal. */
function convertResult(branch /*: Json */, result /*: Json */) /*: Json */ {
  return branch.resultSteps.reduce(applyStep, result);
}

/** Gives what a caller would read of a live value, which may hold dates. A change to the copy leaves the value alone. */
function copyJson(value /*: Json */) /*: Json */ {
  return value === undefined ? undefined : JSON.parse(JSON.stringify(value));
}

function isObject(value /*: Json */) /*: boolean */ {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Reads an own property, so that `constructor` and `__proto__` are names like any other. */
function member(holder /*: Json */, key /*: string | number */) /*: Json */ {
  return Object.prototype.hasOwnProperty.call(holder ?? {}, key) ? holder[key] : undefined;
}

/** Copies an object or a list with some members set, or removed where they are undefined. */
function withMembers(holder /*: Json */, edits /*: [Json, Json][] */) /*: Json */ {
  const copy = Array.isArray(holder) ? [...holder] : { ...holder };
  for (const edit of edits) setMember(copy, edit[0], edit[1]);
  return Array.isArray(copy) ? copy.filter((item) => item !== undefined) : copy;
}

/** Sets or removes an own property. Assigning to `__proto__` would change the prototype instead. */
function setMember(holder /*: Json */, key /*: string */, value /*: Json */) /*: void */ {
  if (value === undefined) delete holder[key];
  else if (key !== "__proto__") holder[key] = value;
  else Object.defineProperty(holder, key, { value, enumerable: true, writable: true, configurable: true });
}

const EACH_ITEM = -1;

const EACH_VALUE = -2;

/** Lists the keys or positions that one step of a path names. */
function keysAt(value /*: Json */, step /*: Json */) /*: Path */ {
  if (Array.isArray(value)) return [...value.keys()].filter((index) => step === EACH_ITEM || step === index);
  if (!isObject(value)) return [];
  if (step === EACH_VALUE) return Object.keys(value);
  return typeof step === "string" ? [step] : [];
}

/** Gives the first value that the path names. */
function valueAt(value /*: Json */, path /*: Path */, depth = 0) /*: Json */ {
  if (depth === path.length) return value;
  for (const key of keysAt(value, path[depth])) {
    const found = valueAt(member(value, key), path, depth + 1);
    if (found !== undefined) return found;
  }
  return undefined;
}

/** Applies `edit` at each place that the path names, also where its last property is missing. */
function editValues(value /*: Json */, path /*: Path */, edit /*: (found: Json) => Json */, depth = 0) /*: Json */ {
  if (depth === path.length) return edit(value);
  const edits /*: [Json, Json][] */ = [];
  for (const key of keysAt(value, path[depth])) {
    const found = member(value, key);
    const edited = editValues(found, path, edit, depth + 1);
    if (edited !== found) edits.push([key, edited]);
  }
  return edits.length === 0 ? value : withMembers(value, edits);
}

/** Objects that are missing on the way are made. */
function putValue(holder /*: Json */, [name, ...rest] /*: Path */, value /*: Json */) /*: Json */ {
  if (name === undefined) return value;
  const members = isObject(holder) ? holder : {};
  return withMembers(members, [[name, putValue(member(members, name), rest, value)]]);
}

/** An object that this leaves empty goes too. */
function removeValue(holder /*: Json */, names /*: Path */) /*: Json */ {
  return editValues(holder, names.slice(0, 1), (found) => {
    if (names.length === 1) return undefined;
    const inner = removeValue(found, names.slice(1));
    return inner !== found && Object.keys(inner).length === 0 ? undefined : inner;
  });
}

function sameJson(left /*: Json */, right /*: Json */) /*: boolean */ {
  const areAlike = Array.isArray(left) ? Array.isArray(right) : isObject(left) && isObject(right);
  if (!areAlike) return left === right;
  const keys = Object.keys(left);
  return keys.length === Object.keys(right).length && keys.every((key) => sameJson(left[key], member(right, key)));
}

/** Whether putting a value there would replace something else that the caller sent. */
function wouldOverwrite(holder /*: Json */, [name, ...rest] /*: Path */, value /*: Json */) /*: boolean */ {
  if (name === undefined) return holder !== undefined && !sameJson(holder, value);
  if (holder === undefined || holder === null) return false;
  return !isObject(holder) || wouldOverwrite(member(holder, name), rest, value);
}

/** Does what `moveValues` does, for the usual case that every path is one name at the top. */
function renameMembers(value /*: Json */, step /*: Json */) /*: Json */ {
  const moves = step.moves.filter((move /*: Json */) => isObject(value) && member(value, move.old) !== undefined);
  if (moves.length === 0) return value;
  const renamed = {};
  for (const key of Object.keys(value)) {
    if (!moves.some((move /*: Json */) => move.old === key)) setMember(renamed, key, value[key]);
  }
  for (const move of moves) {
    const present = member(renamed, move.new);
    if (present !== undefined && !sameJson(present, value[move.old])) throw new Refusal(move.conflict);
    setMember(renamed, move.new, value[move.old]);
  }
  return renamed;
}

/** The moves happen at once, so two names can swap. */
function moveValues(value /*: Json */, step /*: Json */) /*: Json */ {
  return editValues(value, step.parents, (original) => {
    const moves = step.moves.filter((move /*: Json */) => valueAt(original, move.old) !== undefined);
    let holder = original;
    for (const move of moves) holder = removeValue(holder, move.old);
    for (const move of moves) {
      const moved = valueAt(original, move.old);
      if (move.overwrites) holder = fixValue(holder, { scope: [], names: move.new, value: moved });
      if (wouldOverwrite(holder, move.new, moved)) throw new Refusal(move.conflict);
      holder = putValue(holder, move.new, moved);
    }
    return holder;
  });
}

function nest(value /*: Json */, step /*: Json */) /*: Json */ {
  return putValue({}, step.path, value);
}

function unnest(value /*: Json */, step /*: Json */) /*: Json */ {
  const inner = valueAt(value, step.path);
  if (inner === undefined) return value;
  if (inner !== null && !isObject(inner)) throw new Refusal(step.refusals.no_object);
  const outer = removeValue(value, step.path);
  const members = Object.entries(inner ?? {});
  if (members.some(([name, one]) => wouldOverwrite(outer, [name], one))) throw new Refusal(step.refusals.conflict);
  return withMembers(outer, members);
}

/** Supplies a missing value, from the plan or from another parameter. */
function fillValue(value /*: Json */, step /*: Json */) /*: Json */ {
  return editValues(value, step.scope, (holder) => {
    if (step.unless && valueAt(holder, step.unless) !== undefined) return holder;
    const supplied = step.source ? valueAt(holder, step.source) : copyJson(step.value);
    return editValues(holder, step.names, (given) => (given === undefined ? supplied : given));
  });
}

function dropValue(value /*: Json */, step /*: Json */) /*: Json */ {
  return editValues(value, step.path, () => undefined);
}

/** Sets a fixed argument. Whatever the caller sent under that name goes, in any case of letters. */
function fixValue(value /*: Json */, step /*: Json */) /*: Json */ {
  const path /*: Path */ = [...step.scope, ...step.names];
  for (const [depth, name] of path.entries()) {
    if (typeof name !== "string") continue;
    value = editValues(value, path.slice(0, depth), (holder) => dropOtherSpellings(holder, name));
  }
  const put = (holder /*: Json */) => (isObject(holder) ? putValue(holder, step.names, copyJson(step.value)) : holder);
  return editValues(value, step.scope, put);
}

function dropOtherSpellings(holder /*: Json */, name /*: string */) /*: Json */ {
  if (!isObject(holder)) return holder;
  const fold = (key /*: string */) => key.toLowerCase().toUpperCase();
  return Object.fromEntries(Object.entries(holder).filter(([key]) => key === name || fold(key) !== fold(name)));
}

/** Gives nothing if the call is for another branch of a split. */
function selectBranch(value /*: Json */, step /*: Json */) /*: Json */ {
  const given = valueAt(value, step.path);
  if (given === undefined && step.isDefault) return value;
  return sameJson(given, step.value) ? removeValue(value, step.path) : undefined;
}

function replaceValues(value /*: Json */, step /*: Json */) /*: Json */ {
  return editValues(value, step.path, (given) => {
    const pair = step.replacements.find((one /*: Json */) => sameJson(one.old, given));
    return !pair || sameJson(pair.new, given) ? given : copyJson(pair.new);
  });
}

/** Makes a step of a function that converts one value. A null is left as it is. */
function forEachValue(convert /*: Primitive */) /*: Primitive */ {
  return (value, step) =>
    editValues(value, step.path, (given) => {
      if (given === undefined || given === null) return given;
      return !step.onlyTypes || step.onlyTypes.includes(jsonType(given)) ? convert(given, step) : given;
    });
}

function jsonType(value /*: Json */) /*: string */ {
  if (typeof value === "number") return Number.isInteger(value) ? "integer" : "fraction";
  return Array.isArray(value) ? "array" : typeof value;
}

/** Refuses a number beyond 2^53, which may have been rounded on its way here. */
function requireSafe(value /*: Json */, step /*: Json */) /*: Json */ {
  if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) throw new Refusal(step.tooManyDigits);
  return value;
}

/** Reads the text of a number, and refuses one that would be rounded. */
function readNumber(text /*: string */, step /*: Json */) /*: number */ {
  const significantDigits = (written /*: string */) => /[1-9](\d*[1-9])?/.exec(written.replace(/\.|e.*/gi, ""))?.[0];
  const number = requireSafe(Number(text), step);
  if (significantDigits(String(number)) !== significantDigits(text)) throw new Refusal(step.tooManyDigits);
  return number;
}

/** Gives the numerator and denominator of a number below 2^53, as it is written: 19.99 is 1999/100. */
function toFraction(number /*: number */) /*: [bigint, bigint] */ {
  const [digits = "", negativeExponent = "0"] = String(number).split("e-");
  const [whole = "", decimals = ""] = digits.split(".");
  return [BigInt(whole + decimals), BigInt(10) ** BigInt(decimals.length + Number(negativeExponent))];
}

function scale(value /*: Json */, step /*: Json */) /*: Json */ {
  if (typeof value !== "number") throw new Refusal(step.refusals.no_number);
  const [top, bottom] = toFraction(requireSafe(value, step));
  const numerator = top * BigInt(step.numerator);
  const denominator = bottom * BigInt(step.denominator);
  // If the decimals of a quotient end at all, there are no more of them than its denominator has bits.
  const places = denominator.toString(2).length;
  const shifted = numerator * BigInt(10) ** BigInt(places);
  if (shifted % denominator) throw new Refusal(step.refusals.inexact);
  if (step.toInteger && numerator % denominator) throw new Refusal(step.refusals.fraction);
  return readNumber(`${shifted / denominator}e-${places}`, step);
}

function castToString(value /*: Json */, step /*: Json */) /*: Json */ {
  if (typeof value === "object") throw new Refusal(step.refusals.loss);
  return String(requireSafe(value, step));
}

function castToBoolean(value /*: Json */, step /*: Json */) /*: Json */ {
  if ([true, "true", 1].includes(value)) return true;
  if ([false, "false", 0].includes(value)) return false;
  throw new Refusal(step.refusals.loss);
}

function castToNumber(value /*: Json */, step /*: Json */) /*: Json */ {
  if (typeof value === "boolean") return Number(value);
  const number = typeof value === "string" && new RegExp(step.pattern).test(value) ? readNumber(value, step) : value;
  if (typeof number !== "number") throw new Refusal(step.refusals.loss);
  if (step.toInteger && !Number.isInteger(number)) throw new Refusal(step.refusals.loss);
  return number;
}

function toJson(value /*: Json */, step /*: Json */) /*: Json */ {
  return JSON.stringify(value, (_key, inner) => requireSafe(inner, step));
}

function fromJson(value /*: Json */, step /*: Json */) /*: Json */ {
  if (typeof value !== "string") return value;
  let parsed;
  try {
    parsed = JSON.parse(value);
  } catch {
    throw new Refusal(step.refusals.no_json);
  }
  const outsideStrings = value.replace(/\\./g, "").replace(/"[^"]*"/g, "");
  let depth = 0;
  for (const character of outsideStrings) {
    if ("[{".includes(character)) depth += 1;
    if ("]}".includes(character)) depth -= 1;
    if (depth > step.maxNesting) throw new Refusal(step.refusals.no_json);
  }
  for (const number of outsideStrings.match(/\d[\d.e+-]*/gi) ?? []) readNumber(number, step);
  return parsed;
}

function toList(value /*: Json */, step /*: Json */) /*: Json */ {
  return Array.isArray(value) && !step.wrapsLists ? value : [value];
}

function fromList(value /*: Json */, step /*: Json */) /*: Json */ {
  if (!Array.isArray(value)) return value;
  if (value.length !== 1) throw new Refusal(step.refusals.not_one);
  return value[0];
}

/** Refuses a list that splitting would not give back. */
function joinItems(value /*: Json */, step /*: Json */) /*: Json */ {
  if (!Array.isArray(value)) return value;
  if (!value.every((item) => typeof item === "string" || typeof item === "number")) {
    throw new Refusal(step.refusals.other_type);
  }
  const items = value.map((item) => String(requireSafe(item, step)));
  const joined = items.join(step.separator);
  if (items.length === 1 && joined === "") throw new Refusal(step.refusals.empty);
  const pieces = splitText(joined, step);
  if (items.some((item, index) => item !== pieces[index])) throw new Refusal(step.refusals.separator);
  return joined;
}

function splitText(value /*: Json */, step /*: Json */) /*: Json */ {
  if (typeof value !== "string") return value;
  return value === "" ? [] : value.split(step.separator);
}

function toUnix(value /*: Json */, step /*: Json */) /*: Json */ {
  if (typeof value !== "string") return value;
  const [, date, time, decimals = "", zone] = new RegExp(step.pattern).exec(value.toUpperCase()) ?? [];
  // Date reads 30 February as a day in March.
  if (!date || !new Date(date).toJSON()?.startsWith(date)) throw new Refusal(step.refusals.no_time);
  if (time && !zone) throw new Refusal(step.refusals.no_zone);
  if (/[1-9]/.test(decimals.slice(step.places))) throw new Refusal(step.refusals.inexact);
  const seconds = Date.parse(time ? `${date}T${time}${zone}` : date) / 1000;
  return seconds * 10 ** step.places + Number(decimals.padEnd(step.places, "0").slice(0, step.places));
}

function fromUnix(value /*: Json */, step /*: Json */) /*: Json */ {
  if (typeof value !== "number") return value;
  const seconds = value / 10 ** step.places;
  if (seconds < Date.parse("0001-01-01") / 1000 || seconds >= Date.parse("+010000-01-01") / 1000) {
    throw new Refusal(step.refusals.out_of_range);
  }
  const [top, bottom] = toFraction(value);
  const numerator = top * BigInt(10 ** (6 - step.places));
  if (numerator % bottom) throw new Refusal(step.refusals.inexact);
  const microseconds = numerator / bottom;
  // A Date holds whole milliseconds, so what is left over is written after them.
  const rest = (Number(microseconds % BigInt(1000)) + 1000) % 1000;
  const moment = new Date(Number((microseconds - BigInt(rest)) / BigInt(1000))).toISOString();
  const text = rest ? moment.replace("Z", `${String(rest).padStart(3, "0")}Z`) : moment.replace(".000Z", "Z");
  if (step.isDate && !text.endsWith("T00:00:00Z")) throw new Refusal(step.refusals.no_midnight);
  return step.isDate ? text.slice(0, 10) : text;
}
