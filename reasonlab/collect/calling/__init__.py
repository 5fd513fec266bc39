"""One request: its key, HTTP, the rate gate, the breaker and its price."""
