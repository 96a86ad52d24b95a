// Stands in for a token verifier. The bearer token is the name of the one scope that it grants.
export function authenticate(authorization) {
  if (!authorization) return undefined;
  const token = authorization.replace("Bearer ", "");
  return { token, clientId: "courier", scopes: [token] };
}
