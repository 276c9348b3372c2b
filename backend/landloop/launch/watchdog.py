"""Runs a command for as long as our standard input is open, so that it can't outlive a killed parent."""

import os
import signal
import subprocess
import sys
import threading

PATIENCE_SECONDS = 3


def main() -> None:
    child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)

    def stop_with_parent() -> None:
        os.read(0, 1)
        child.terminate()
        threading.Event().wait(PATIENCE_SECONDS)
        child.kill()

    signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    threading.Thread(target=stop_with_parent, daemon=True).start()
    sys.exit(child.wait())


if __name__ == "__main__":
    main()
