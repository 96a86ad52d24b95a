"""Ends a process together with all that it starts, because a launcher's children can outlive it."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _kernel = ctypes.WinDLL("kernel32")
    _kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE
    _EXTENDED_LIMITS, _KILL_ON_CLOSE, _SET_QUOTA_AND_TERMINATE = 9, 0x2000, 0x0101

    class ProcessGroup:
        """A job object. Windows ends its processes when our handle closes, however we die."""

        def __init__(self, pid: int) -> None:
            self._job = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None))
            # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, whose flags follow two 64-bit time limits.
            limits = (wintypes.DWORD * (36 if ctypes.sizeof(wintypes.HANDLE) == 8 else 28))()
            limits[4] = _KILL_ON_CLOSE
            _kernel.SetInformationJobObject(self._job, _EXTENDED_LIMITS, limits, ctypes.sizeof(limits))
            process = wintypes.HANDLE(_kernel.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, pid))
            _kernel.AssignProcessToJobObject(self._job, process)
            _kernel.CloseHandle(process)

        def note_descendants(self) -> None:
            """Does nothing, because the job already holds every descendant."""

        def stop(self, *, force: bool) -> None:
            """Tells every process to end, or with `force` kills it."""
            _kernel.TerminateJobObject(self._job, 1)

        def release(self) -> None:
            """Frees what watches the processes, once they have ended."""
            _kernel.CloseHandle(self._job)

else:
    # The guard reads process groups from a pipe, which the kernel closes however we die. It then ends
    # those groups, and (on Linux) any others that the server's descendants have started since.
    _GUARD_SCRIPT = """
        add_descendants() {
            for child in $(cat /proc/"$1"/task/*/children); do
                groups="$groups -$child"
                add_descendants "$child"
            done
        }
        groups="-$1"
        while read -r group; do groups="$groups -$group"; done
        add_descendants "$1"
        for group in $groups; do kill -s TERM -- "$group"; done
        sleep 1
        for group in $groups; do kill -s KILL -- "$group"; done
    """

    class ProcessGroup:
        """A process group, with a guard that ends it even if we are killed outright."""

        def __init__(self, pid: int) -> None:
            self._pid, self._groups = pid, {pid}
            self._guard = _start_guard(pid)

        def note_descendants(self) -> None:
            """Records the groups of all descendants.

            One that left our group can be found only while its parent lives, and only on Linux.
            """
            waiting = [self._pid]
            while waiting:
                pid = waiting.pop()
                with suppress(OSError):
                    for thread in os.listdir(f"/proc/{pid}/task"):
                        with suppress(OSError), open(f"/proc/{pid}/task/{thread}/children") as listed:
                            waiting += map(int, listed.read().split())
                    self._add_group(os.getpgid(pid))

        def stop(self, *, force: bool) -> None:
            """Tells every process to end, or with `force` kills it."""
            for group in list(self._groups):
                with suppress(OSError):
                    os.killpg(group, signal.SIGKILL if force else signal.SIGTERM)

        def release(self) -> None:
            """Frees what watches the processes, once they have ended."""
            if self._guard and self._guard.stdin:
                self._guard.kill()
                self._guard.wait()
                self._guard.stdin.close()

        def _add_group(self, group: int) -> None:
            if group in self._groups:
                return
            self._groups.add(group)
            if self._guard and self._guard.stdin:
                # Another thread may have released the guard.
                with suppress(ValueError):
                    self._guard.stdin.write(b"%d\n" % group)

    def _start_guard(pid: int) -> "subprocess.Popen[bytes] | None":
        """Starts the script that ends the group if we die. Gives None on a system without a shell."""
        with suppress(OSError):
            return subprocess.Popen(
                ["/bin/sh", "-c", _GUARD_SCRIPT, "mcpver-guard", str(pid)],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        return None
