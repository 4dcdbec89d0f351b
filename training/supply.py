"""Keep the trainer supplied: processes make examples into shared memory, and the latest are kept on the device."""

import mmap
import multiprocessing
import queue

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from training.examples import STREAMS, make_chunk
from training.simulator import Dice

_SLOTS = 48  # chunks of each stream that can wait in shared memory
_TURNS = (0, 1, 0, 1, 2)  # the order in which a process serves the streams


class Supply:
    """The latest `capacities` examples of each stream. They are drawn again and again if simulation falls behind.

    Make it before CUDA is first used, since it forks.
    """

    def __init__(self, capacities, workers, seed, device):
        context = multiprocessing.get_context("fork")
        self._ready, self._free = context.Queue(), [context.Queue() for _ in STREAMS]
        samples = [make_chunk(Dice(0), stream) for stream in STREAMS]
        self._slots = [[_shared(part) for part in sample] for sample in samples]
        for free in self._free:
            for slot in range(_SLOTS):
                free.put(slot)
        for worker in range(workers):
            context.Process(target=self._work, args=([seed, worker],), daemon=True).start()
        self.made = [0] * len(STREAMS)
        self._tables = [
            [
                torch.from_numpy(part).to(device).new_empty(capacity // len(part) * len(part), *part.shape[1:])
                for part in sample
            ]
            for sample, capacity in zip(samples, capacities, strict=True)
        ]

    def _work(self, seed):
        threadpool_limits(1)
        dice = Dice(seed)
        while True:
            for stream in _TURNS:
                with np.errstate(all="ignore"):
                    chunk = make_chunk(dice, STREAMS[stream])
                if all(np.isfinite(part).all() for part in chunk[-2:]):
                    slot = self._free[stream].get()
                    for shared, part in zip(self._slots[stream], chunk, strict=True):
                        shared[slot] = part
                    self._ready.put((stream, slot))

    def collect(self, least=0):
        """Take in the chunks that are ready, and wait until each stream has `least` examples."""
        while True:
            try:
                stream, slot = self._ready.get(block=min(self.made) < least, timeout=60)
            except queue.Empty:
                if min(self.made) < least:
                    raise RuntimeError("The simulating processes have stopped.") from None
                return
            for table, shared in zip(self._tables[stream], self._slots[stream], strict=True):
                first = self.made[stream] % len(table)
                table[first : first + shared.shape[1]].copy_(torch.from_numpy(shared[slot]), non_blocking=True)
            self.made[stream] += STREAMS[stream].chunk
            self._free[stream].put(slot)

    def draw(self, stream, batch):
        """Fill the tensors of `batch` with random examples."""
        tables = self._tables[stream]
        rows = torch.randint(min(self.made[stream], len(tables[0])), batch[0].shape[:1], device=tables[0].device)
        for table, part in zip(tables, batch, strict=True):
            torch.index_select(table, 0, rows, out=part)

    def empty_batch(self, stream, size):
        return [table.new_empty(size, *table.shape[1:]) for table in self._tables[stream]]


def _shared(sample):
    memory = mmap.mmap(-1, _SLOTS * sample.nbytes)
    return np.frombuffer(memory, sample.dtype).reshape(_SLOTS, *sample.shape)
