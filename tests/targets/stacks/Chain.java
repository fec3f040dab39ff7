/** One thread blocked and one spinning, at the end of a chain of calls. */
public class Chain {
    static volatile long sum;

    static void spin() {
        while (sum >= 0) {
            sum = (sum + 1) & 0xffff;
        }
    }

    static void block() {
        while (sum >= 0) {
            java.util.concurrent.locks.LockSupport.park();
        }
    }

    static void middle(boolean spins) {
        if (spins) {
            spin();
        } else {
            block();
        }
    }

    static void outer(boolean spins) {
        middle(spins);
    }

    public static void main(String[] arguments) throws Exception {
        Thread blocked = new Thread(() -> outer(false), "blocked");
        blocked.start();
        // One at a time: a thread interprets a method that another is having compiled.
        while (blocked.getState() != Thread.State.WAITING) {
            Thread.sleep(1);
        }
        new Thread(() -> outer(true), "spinning").start();
        while (sum == 0) {
            Thread.sleep(1);
        }
        System.out.println("ready");
        System.in.readAllBytes();
        System.exit(0);
    }
}
