import java.util.concurrent.locks.LockSupport;

/** Threads on a monitor, in Object.wait, parked and asleep. */
public class Monitors {
    static final Object STATE = new Object();
    static final Object JOBS = new Object();

    interface Body {
        void run() throws InterruptedException;
    }

    static void start(String name, Body body) {
        Thread thread = new Thread(() -> {
            try {
                while (true) {
                    body.run();
                }
            } catch (InterruptedException interruption) {
                throw new IllegalStateException(interruption);
            }
        }, name);
        thread.start();
        while (thread.getState() == Thread.State.RUNNABLE) {
            Thread.yield();
        }
    }

    public static void main(String[] arguments) throws Exception {
        synchronized (STATE) {
            start("monitor", () -> {
                synchronized (STATE) {
                    STATE.notify();
                }
            });
            start("waiter", () -> {
                synchronized (JOBS) {
                    JOBS.wait();
                }
            });
            start("parked", LockSupport::park);
            start("sleeper", () -> Thread.sleep(3_600_000));
            System.out.println("ready");
            System.exit(System.in.read());
        }
    }
}
