"""Makes the weights of the pretrained network. Nothing here ships in the package."""
