/*:: // prettier-ignore
export interface DeprecatedUse {
  kind: "tool" | "prompt";
  // As the caller sent it, and as the server knows it.
  name: string;
  target: string;
  // Empty if the name itself is not deprecated.
  oldName: string;
  // The old paths of the renamed parameters and conversions that the call needed.
  oldParameters: string[];
  refused: boolean;
  // The client's name for itself, and the `clientId` of its token. Each is empty if unknown.
  client: string;
  caller: string;
} */

/*:: // prettier-ignore
export interface MigrationOptions {
  onUse?: ((use: DeprecatedUse) => unknown) | undefined;
} */

/** Makes a transport, or a server that is not connected yet, serve the migrations. It returns what it was given. */
// prettier-ignore
export function withMigrations/*:: <T extends object> */(target /*: T */, options /*: MigrationOptions */ = {}) /*: T */ {
  Shim.attach(target, options);
  return target;
}
