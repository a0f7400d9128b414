"""A node pack for the tests alone: small random-weight models of each kind that ComfyUI runs."""

NODE_CLASS_MAPPINGS = {}
