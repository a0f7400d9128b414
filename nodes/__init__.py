"""The ComfyUI nodes. Each converts its inputs, calls `dex_core` and converts back."""
