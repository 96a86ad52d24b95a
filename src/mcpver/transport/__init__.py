"""JSON-RPC over each transport, in both protocol eras."""
