import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/** Programs with one problem each. The argument names it. */
public class Scenes {
    static final Object LEDGER = new Object();
    static final Lock LOCK = new ReentrantLock();
    static volatile Object[] kept;
    static volatile long sum;

    static void audit() {
        try {
            Thread.sleep(5); // line: audit
        } catch (InterruptedException interruption) {
            throw new IllegalStateException(interruption);
        }
    }

    static void deposit() {
        synchronized (LEDGER) { audit(); } // line: monitor
    }

    static void withdraw() {
        LOCK.lock(); // line: lock
        audit();
        kept = new Object[1 << 18];
        LOCK.unlock();
    }

    static void repeat(ExecutorService pool, Runnable job) {
        pool.execute(() -> {
            job.run();
            repeat(pool, job);
        });
    }

    static void startPool(Runnable job) {
        ExecutorService pool = Executors.newFixedThreadPool(4);
        for (int i = 0; i < 4; i++) {
            repeat(pool, job);
        }
    }

    static void spin() {
        while (sum >= 0) {
            sum = (sum + 1) & 0xffff; // line: spin
        }
    }

    public static void main(String[] arguments) throws Exception {
        switch (arguments[0]) {
        case "monitor":
            startPool(Scenes::deposit);
            break;
        case "lock":
            startPool(Scenes::withdraw);
            break;
        case "virtual":
            Thread.class.getMethod("startVirtualThread", Runnable.class)
                .invoke(null, (Runnable) () -> {
                    audit();
                    spin();
                });
            break;
        default:
            kept = new Object[4_000_000];
            java.util.Arrays.setAll(kept, i -> new int[1]);
            new Thread(Scenes::spin, "spin").start();
            startPool(Scenes::audit);
        }
        System.out.println("ready");
        while (System.in.read() >= 0) {
            long before = System.nanoTime();
            System.gc(); // line: collect
            System.out.println((System.nanoTime() - before) / 1e9);
        }
        System.exit(0);
    }
}
