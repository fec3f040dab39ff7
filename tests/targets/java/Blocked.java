import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.channels.Selector;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** A thread in each kind of wait. With an argument, two more are in a deadlock. */
public class Blocked {
    static class Ledger {}

    static class Settings {
        static {
            start("initialiser", Blocked::configure);
            while (sum >= 0) {
                LockSupport.park();
            }
        }

        static void load() {}
    }

    static final Ledger LEDGER = new Ledger();
    static final Lock LOCK = new ReentrantLock();
    static final ReentrantReadWriteLock INDEX = new ReentrantReadWriteLock();
    static final ReentrantReadWriteLock CACHE = new ReentrantReadWriteLock();
    static volatile long sum;

    interface Body {
        void run() throws Exception;
    }

    static Thread start(String name, Body body) {
        Thread thread = new Thread(() -> {
            try {
                body.run();
            } catch (Exception failure) {
                throw new IllegalStateException(failure);
            }
        }, name);
        thread.start();
        return thread;
    }

    static synchronized void hold(CountDownLatch isHeld) throws Exception {
        synchronized (LEDGER) {
            LOCK.lock();
            INDEX.writeLock().lock();
            CACHE.readLock().lock();
            isHeld.countDown();
            Thread.sleep(3_600_000); // line: holder
        }
    }

    /* On one line, since the interpreter is already at the next bytecode while it waits. */
    static void enter() {
        synchronized (LEDGER) { sum++; } // line: monitor
    }

    static void await(Object jobs) throws Exception {
        synchronized (jobs) {
            jobs.wait(); // line: waiter
        }
    }

    static void configure() {
        Settings.load(); // line: initialiser
    }

    static synchronized void register() { sum++; } // line: static

    static void descend(int depth) {
        if (depth > 0) {
            descend(depth - 1);
        } else {
            LockSupport.park(); // line: deep
        }
    }

    static void inner(long nanoseconds) {
        LockSupport.parkNanos(nanoseconds); // line: inlined
    }

    static void outer(int round) {
        inner((long) (round >>> 31) << 50);
    }

    static void warmThenBlock() {
        for (int round = 300_000; round >= -1; round--) {
            outer(round);
        }
    }

    static void deadlock() {
        Object account = new Object();
        Lock audit = new ReentrantLock();
        CyclicBarrier both = new CyclicBarrier(2);
        start("pay", () -> {
            synchronized (account) {
                both.await();
                audit.lock(); // line: pay
            }
        });
        start("refund", () -> {
            audit.lock();
            both.await();
            synchronized (account) { sum++; } // line: refund
        });
    }

    public static void main(String[] arguments) throws Exception {
        CountDownLatch isHeld = new CountDownLatch(1);
        Thread holder = start("holder", () -> hold(isHeld));
        isHeld.await();
        start("monitor", Blocked::enter);
        start("static", Blocked::register);
        start("first", Blocked::configure);
        start("lock", () -> LOCK.lock()); // line: lock
        start("reader", () -> INDEX.readLock().lock()); // line: reader
        start("writer", () -> CACHE.writeLock().lock()); // line: writer
        start("waiter", () -> await(new Object()));
        start("join", () -> holder.join()); // line: join
        start("queue", () -> new LinkedBlockingQueue<>().take()); // line: queue
        start("future", () -> new CompletableFuture<>().get()); // line: future
        start("latch", () -> new CountDownLatch(1).await()); // line: latch
        start("semaphore", () -> new Semaphore(0).acquire()); // line: semaphore
        start("selector", () -> Selector.open().select()); // line: selector
        start("deep", () -> descend(300));
        start("inlined", Blocked::warmThenBlock);
        start("a name far longer than the kernel\u2019s", () -> Thread.sleep(3_600_000));
        ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        Socket client = new Socket(server.getInetAddress(), server.getLocalPort());
        start("socket", () -> client.getInputStream().read()); // line: socket
        Executors.newFixedThreadPool(1, job -> new Thread(job, "executor")).submit(() -> 0).get();
        new ForkJoinPool(1).submit(() -> Thread.currentThread().setName("fork-join")).get();
        if (arguments.length > 0) {
            deadlock();
        }
        /* So that a moving collector has moved the locks. */
        System.gc();
        System.out.println("ready");
        System.in.readAllBytes();
        server.close();
        System.exit(0);
    }
}
