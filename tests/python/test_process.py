"""What else the process does changes nothing: its locale, a fork, or Ctrl-C."""

import os
import subprocess
import sys
import textwrap


def output_of(source, **environment):
    command = [sys.executable, "-W", "ignore", "-c", textwrap.dedent(source)]
    done = subprocess.run(
        command,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=100,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_decimal_comma(tmp_path):
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "comma"], check=True)
    source = """
        import locale, pickle, lumet
        locale.setlocale(locale.LC_ALL, "comma")
        huber = pickle.loads(pickle.dumps(lumet.Metric("huber", delta=0.5)))
        groups = lumet.evaluate("mae", [1, 2], [1, 1], by=[0.25, 1.5])["by"]
        print(lumet.evaluate(huber, [0], [2]), list(groups), locale.str(0.5))
    """
    assert output_of(source, LOCPATH=str(tmp_path)) == "0.875 [0.25, 1.5] 0,5"


def test_a_child_gets_whole_batches_of_a_metric_that_other_threads_update():
    source = """
        import os, signal, threading, time, lumet, numpy as np

        total, ones, done = lumet.Metric("sum"), np.ones(1 << 20), threading.Event()

        def keep_updating():
            while not done.is_set():
                total.update(None, ones)

        threads = [threading.Thread(target=keep_updating) for _ in range(2)]
        for thread in threads:
            thread.start()
        for _ in range(10):
            time.sleep(0.01)
            if not (child := os.fork()):
                signal.alarm(20)
                total.update(None, ones)
                os._exit(total.result() != total.rows)
            print(os.waitpid(child, 0)[1], end="")
        done.set()
    """
    assert output_of(source) == "0" * 10


def test_a_fork_that_python_is_not_told_of_gives_an_error_and_no_hang():
    source = """
        import ctypes, os, signal, sys, threading, lumet

        started, forked = threading.Event(), threading.Event()

        class Pause:
            def write(self, text):
                started.set()
                forked.wait()

        sys.stderr = Pause()
        metric = lumet.Metric(source="return function(y) print('paused') return y end")
        threading.Thread(target=metric.update, args=([1],)).start()
        started.wait()
        threading.Event().wait(0.1)
        if not (child := ctypes.PyDLL(None).fork()):
            signal.alarm(20)
            try:
                metric.result()
            except lumet.Error as error:
                print(error, flush=True)
            os._exit(0)
        os.waitpid(child, 0)
        forked.set()
        sys.stderr = sys.__stderr__
    """
    assert "when the process forked" in output_of(source)


def test_ctrl_c_leaves_a_large_state_whole_though_the_host_reuses_its_array():
    source = '''
        import signal, lumet, numpy as np

        loss = lumet.Loss(source="""
          local lumet = require("lumet")
          local Kept = lumet.loss({})
          function Kept:reset() self.rows = {} end
          function Kept:update(y_true, y_pred)
            for i = 0, #y_true - 1 do table.insert(self.rows, y_true:slice(0, i, i + 1) * 2) end
            while y_true[0] < 0 do end
            return y_pred ^ 2
          end
          function Kept:result() return lumet.concat(self.rows):sum() end
          return Kept""")
        reused = np.zeros(10)
        for step in range(100):
            reused[:] = step
            loss.value_and_grad(reused, reused) if step % 2 else loss.update(reused, reused)
        reused[:] = -1
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            loss.update(reused, reused)
        except KeyboardInterrupt:
            print(loss.result(), loss.rows)
    '''
    assert output_of(source) == f"{2 * 10 * sum(range(100))}.0 1000"
