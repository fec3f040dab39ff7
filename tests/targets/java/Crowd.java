import java.util.concurrent.locks.LockSupport;

/** One thread that counts its rounds, beside 200 that are parked 30 calls deep. */
public class Crowd {
    static volatile long rounds;
    static volatile int sum;

    static void descend(int depth, Runnable last) {
        if (depth > 0) {
            descend(depth - 1, last);
            return;
        }
        while (true) {
            last.run();
        }
    }

    static void compute() {
        int x = sum;
        for (int i = 0; i < 10_000; i++) {
            x = x * 31 + (x >> 3);
        }
        sum = x + 1;
        rounds++;
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < 200; i++) {
            new Thread(() -> descend(30, LockSupport::park)).start();
        }
        new Thread(() -> descend(30, Crowd::compute)).start();
        System.out.println("ready");
        while (System.in.read() >= 0) {
            System.out.println("{\"rounds\": " + rounds + "}");
        }
        System.exit(0);
    }
}
