"""Train the network on simulated series, which the processor's cores make while a GPU learns.

python -m training tsforecast/models/pretrained/weights.npz --seconds 1200
"""

import argparse
import os

from training.trainer import train

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", help="where to save the weights")
    parser.add_argument("--seconds", type=float, default=1200, help="how long to train for")
    parser.add_argument("--start", help="weights to go on from")
    parser.add_argument("--rate", type=float, default=2e-3, help="the highest learning rate")
    parser.add_argument("--width", type=int, default=192, help="of a token; a multiple of 96")
    parser.add_argument("--blocks", type=int, default=6, help="of the transformer; at least 3")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=max(os.cpu_count() - 1, 1), help="processes that simulate")
    train(**vars(parser.parse_args()))
