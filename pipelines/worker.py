"""A local worker process. For each line on its input, `ADDRESS WORKER_ID`, it serves one job as Beam's SDK harness.

Beam's own `multi_processing` mode starts new interpreters for every job. These start once, while the tables are read.
"""

import logging
import os
import queue
import signal
import sys
import threading


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then ends us
    logging.disable()
    jobs: queue.SimpleQueue[str] = queue.SimpleQueue()

    def listen() -> None:
        for line in sys.stdin:
            jobs.put(line)
        os._exit(0)  # the parent is done or dead, so nothing that we still write is wanted

    threading.Thread(target=listen, daemon=True).start()
    from apache_beam.runners.worker.sdk_worker import SdkHarness

    import eventmill.pipelines.labelling  # noqa: F401  (loaded now, while there is nothing else to do)

    while True:
        address, worker_id = jobs.get().split()
        SdkHarness(address, worker_id=worker_id).run()


if __name__ == "__main__":
    main()
