"""What road users intend, and which rules they break."""
