"""HTTP and WebSocket access to the daemon."""
