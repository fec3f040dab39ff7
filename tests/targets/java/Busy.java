import java.io.InputStream;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;

/** Times its own phases. Meanwhile its code is thrown away, and classes come and go. */
public class Busy {
    static final String[] PHASES = {"calls", "shapes", "garbage", "loaded"};
    static final long[] SPENT_NS = new long[PHASES.length];
    static final int PLUGINS = 10;
    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 0));
    static final MethodHandle SEED = SITE.dynamicInvoker();
    static final RuntimeException FAILURE = new IllegalStateException();
    static volatile Object kept;
    static volatile int sum;
    static volatile int rounds;
    static volatile IntUnaryOperator plugin;

    interface Shape {
        int area(int side);
    }

    static class Square implements Shape {
        public int area(int side) {
            return a2(side);
        }
    }

    static class Circle implements Shape {
        public int area(int side) {
            return b2(side);
        }
    }

    static class Line implements Shape {
        public int area(int side) {
            return 0;
        }
    }

    /** Its name ends in a digit, which each loader changes along with that of its method. */
    public static class Plugin0 implements IntUnaryOperator {
        static int step0(int x) {
            for (int i = 0; i < 200; i++) {
                x = x * 31 + i;
            }
            return x;
        }

        public int applyAsInt(int x) {
            return step0(x);
        }
    }

    static class Loader extends ClassLoader {
        IntUnaryOperator load(String code, int number) throws Exception {
            byte[] bytes = code.replace("Plugin0", "Plugin" + number).replace("step0", "step" + number)
                .getBytes(StandardCharsets.ISO_8859_1);
            return (IntUnaryOperator) defineClass(null, bytes, 0, bytes.length).getConstructor()
                .newInstance();
        }
    }

    static int a2(int x) {
        for (int i = 0; i < 20; i++) {
            x = x * 31 + i;
        }
        return x;
    }

    static int a1(int x) {
        return a2(x) + 1;
    }

    static int b2(int x) {
        return x * x + 7;
    }

    static int b1(int x) {
        return b2(x) + 1;
    }

    static int seed() {
        try {
            return (int) SEED.invokeExact();
        } catch (Throwable failure) {
            throw new IllegalStateException(failure);
        }
    }

    static int calls(int x) {
        x += seed();
        for (int i = 0; i < 4000; i++) {
            x = a1(x);
            x = b1(x);
        }
        return x;
    }

    static int shapes(Shape[] all, int x) {
        for (int i = 0; i < 6000; i++) {
            x += all[i % all.length].area(x);
        }
        return x;
    }

    static void fail(int depth) {
        if (depth == 0) {
            throw FAILURE;
        }
        fail(depth - 1);
    }

    static int garbage(int x) {
        for (int i = 0; i < 5; i++) {
            try {
                fail(10);
            } catch (IllegalStateException expected) {
                x++;
            }
        }
        List<int[]> rows = new ArrayList<>();
        for (int i = 0; i < 500; i++) {
            rows.add(new int[100]);
        }
        kept = rows;
        return x + rows.size();
    }

    static int loaded(int x) {
        x += seed();
        for (int i = 0; i < 400; i++) {
            x = plugin.applyAsInt(x);
        }
        return x;
    }

    static long charge(int phase, long sinceNs) {
        long now = System.nanoTime();
        SPENT_NS[phase] += now - sinceNs;
        return now;
    }

    static void work() {
        Shape[] all = {new Square(), new Circle(), new Line()};
        for (long now = System.nanoTime(); ; rounds++) {
            sum = calls(sum);
            now = charge(0, now);
            sum = shapes(all, sum);
            now = charge(1, now);
            sum = garbage(sum);
            now = charge(2, now);
            sum = loaded(sum);
            now = charge(3, now);
        }
    }

    /** A new target deoptimises the callers of seed(), and the collection unloads the last class. */
    static void churn(String code) {
        try {
            for (int number = 0; ; number++) {
                plugin = new Loader().load(code, number % PLUGINS);
                SITE.setTarget(MethodHandles.constant(int.class, number));
                System.gc();
                Thread.sleep(40);
            }
        } catch (Exception failure) {
            throw new IllegalStateException(failure);
        }
    }

    public static void main(String[] arguments) throws Exception {
        InputStream file = Busy.class.getResourceAsStream("Busy$Plugin0.class");
        String code = new String(file.readAllBytes(), StandardCharsets.ISO_8859_1);
        plugin = new Loader().load(code, 0);
        new Thread(Busy::work, "busy").start();
        new Thread(() -> churn(code), "churn").start();
        while (rounds < 200) {
            Thread.sleep(1);
        }
        System.out.println("ready");
        while (System.in.read() >= 0) {
            List<String> pairs = new ArrayList<>();
            for (int i = 0; i < PHASES.length; i++) {
                pairs.add("\"" + PHASES[i] + "\": " + SPENT_NS[i]);
            }
            System.out.println("{" + String.join(", ", pairs) + "}");
        }
        System.exit(0);
    }
}
