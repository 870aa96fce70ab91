# Python imports this module by itself, from PYTHONPATH. Most Pythons never write, so the work is in guard.py, which is run when first needed.
import os, sys


def _install(dist, guard_data, environ, loaded):
    def guard():
        if not loaded:
            names = {"HERE": dist, "ENVIRON": environ}
            exec(sys.modules["marshal"].loads(guard_data[16:]) if _compiled else compile(guard_data, _guard_file, "exec"), names)
            loaded.update(names)
        return loaded

    def audit(event, args):
        if args[2] & writing if event == "open" else event.startswith(watched) and event not in reading:
            try:
                guard()["on_event"](event, args)
            except OSError as error:
                raise error.with_traceback(None)

    # Like the function that it stands for, and unlike one written in Python, it binds to no instance. It pickles by its name.
    class Call:
        __module__ = "os"

        def __init__(self, original):
            self.__wrapped__, self.__name__, self.__qualname__ = original, original.__name__, original.__name__

        def __call__(self, *args, **options):
            return guard()["on_call"](self.__wrapped__, args, options)

        def __reduce__(self):
            return self.__name__

    writing = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
    watched = ("os.", "shutil.rmtree", "sqlite3.connect", "socket.", "subprocess.")
    reading = {"os.listdir", "os.scandir", "os.putenv", "os.walk", "os.chdir"}
    # The audit events of these functions leave out an argument that matters, or come too late to change it, or don't exist.
    for name in "open chmod chown lchown utime setxattr mkfifo mknod system execve posix_spawn posix_spawnp".split():
        original = getattr(os, name, None)
        if original:
            setattr(os, name, Call(original))
            for support in os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks:
                if original in support:
                    support.add(getattr(os, name))
    sys.addaudithook(audit)


def _keep_compiled(cache):
    """Compiling these two files would add a fifth to each start. The cache serves one version of Python, and changes hands at most once a day."""
    import time

    if not os.access(os.path.dirname(cache), os.W_OK) or (os.path.exists(cache) and time.time() - os.stat(cache).st_mtime < 86400):
        return
    import importlib.util, marshal, zipfile

    draft = "%s-%d" % (cache, os.getpid())
    with zipfile.ZipFile(draft, "w") as archive:
        for name in "sitecustomize", "writefence_guard":
            # The flag 1 tells Python not to compare the code with its source.
            archive.writestr(name + ".pyc", importlib.util.MAGIC_NUMBER + b"\1" + bytes(11) + marshal.dumps(__loader__.get_code(name)))
            archive.writestr(name + ".py", __loader__.get_source(name))
    os.replace(draft, cache)


_ours = [entry for entry in sys.path if entry.endswith("writefence-python.zip")]
sys.path[:] = [entry for entry in sys.path if entry not in _ours]
if hasattr(sys, "addaudithook") and "WRITEFENCE_JUDGE" in os.environ:
    _compiled, _guard_file = __file__.endswith(".pyc"), __file__.replace("sitecustomize.", "writefence_guard.")
    _guard_data = __loader__.get_data(_guard_file)
    _needed = "WRITEFENCE_JUDGE WRITEFENCE_RUN WRITEFENCE_TRAIL NODE_OPTIONS LD_LIBRARY_PATH SYSTEMROOT".split()
    _environ = {name: os.environ.get(name, "") for name in _needed}
    if not _compiled:
        try:
            _keep_compiled(_ours[0])
        except (OSError, ImportError):
            pass
    _install(os.path.dirname(_ours[-1]), _guard_data, _environ, {})

# Python imports only the first sitecustomize on its path. The project's own comes next.
_own = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError as error:
    if "sitecustomize" not in str(error):
        raise
finally:
    sys.modules.setdefault("sitecustomize", _own)
