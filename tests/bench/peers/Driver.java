import java.lang.management.ManagementFactory;
import java.lang.management.MemoryType;
import java.time.Instant;
import java.util.Arrays;
import java.util.concurrent.Callable;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/** What the Java drivers share. They follow the protocol and the workloads of driver.h. */
final class Driver {
    static final long MILLISECOND = 1_000_000;
    static final long SECOND = 1000 * MILLISECOND;
    static final long HOUR = 3600 * SECOND;

    private static final long WARM_UP = 1500 * MILLISECOND;
    private static final int PASSES = 3;

    private Driver() {}

    /** Counts finished work, from any thread. */
    static final class Tally {
        private final AtomicLong count = new AtomicLong();
        private final Semaphore reached = new Semaphore(0);
        private volatile long goal;

        void reset(long newGoal) {
            reached.drainPermits();
            goal = newGoal;
            count.set(0);
        }

        void add() {
            if (count.incrementAndGet() == goal) reached.release();
        }

        long count() {
            return count.get();
        }

        void await() throws InterruptedException {
            verify(reached.tryAcquire(120, TimeUnit.SECONDS), "the work was not all done");
        }
    }

    static final Tally TALLY = new Tally();

    /** The sequence of the C drivers. */
    static final class Random {
        private long state;

        Random(long seed) {
            state = seed;
        }

        long below(long bound) {
            state = state * 6364136223846793005L + 1442695040888963407L;
            return (state >>> 11) % bound;
        }
    }

    /** The jobs of the lateness workload, as in lateness.c. */
    static final class Beats {
        static final int COUNT = 1000;
        static final long PERIOD = 100 * MILLISECOND;
        private static final int WARM_UP_PERIODS = 15;

        private final int periods;
        private final int[] runs = new int[COUNT];
        private final double[] lateness;

        Beats(int periods) {
            this.periods = periods;
            lateness = new double[COUNT * periods];
            TALLY.reset(lateness.length);
        }

        /** The work of a run. Its job was first due at `first`, on the clock that gave `now`. */
        void record(int job, long first, long now) {
            int run = runs[job]++;
            int measured = run - WARM_UP_PERIODS;
            if (measured < 0 || measured >= periods) return;
            lateness[job * periods + measured] = (now - first - run * PERIOD) / 1000.0;
            TALLY.add();
        }

        void awaitAndReport() throws InterruptedException {
            TALLY.await();
            long early = Arrays.stream(lateness).filter(value -> value < 0).count();
            report("us", median(Arrays.stream(lateness).map(Math::abs).toArray()));
            report("%early", 100.0 * early / lateness.length);
        }
    }

    /** Ends the process, which a scheduler's threads would otherwise keep alive. */
    static void runAndExit(Callable<?> workload) {
        try {
            workload.call();
            System.exit(0);
        } catch (Exception | AssertionError problem) {
            problem.printStackTrace();
            System.exit(1);
        }
    }

    static void verify(boolean condition, String problem) {
        if (!condition) throw new AssertionError(problem);
    }

    static void report(String name, double value) {
        System.out.println(name + " " + value);
    }

    static long wallClock() {
        Instant now = Instant.now();
        return now.getEpochSecond() * SECOND + now.getNano();
    }

    static double median(double[] values) {
        Arrays.sort(values);
        return values[values.length / 2];
    }

    /** Warms the JIT, and starts each measured pass with the garbage of the others collected. */
    static double medianOfPasses(Callable<Double> pass) throws Exception {
        long warm = System.nanoTime() + WARM_UP;
        for (int i = 0; i < 2 || System.nanoTime() < warm; i++) pass.call();

        double[] values = new double[PASSES];
        for (int i = 0; i < PASSES; i++) {
            System.gc();
            values[i] = pass.call();
        }
        return median(values);
    }

    /** Bytes of heap that a collection leaves. Runtime would add what threads have set aside. */
    static long liveBytes() {
        System.gc();
        System.gc();
        return ManagementFactory.getMemoryPoolMXBeans().stream()
                .filter(pool -> pool.getType() == MemoryType.HEAP)
                .mapToLong(pool -> pool.getCollectionUsage().getUsed())
                .sum();
    }
}
