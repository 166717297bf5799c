import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;

/** ScheduledThreadPoolExecutor with remove-on-cancel. The variant is the number of workers. */
final class ExecutorPeer extends Timers<Future<?>> {
    private static final int SLOW_POSITION = 10;
    private static final long LEAD_TIME = 50 * Driver.MILLISECOND;

    /** A Runnable would cost an adapter object for each timer. */
    private static final Callable<Void> TASK = () -> {
        Driver.TALLY.add();
        return null;
    };

    private final ScheduledThreadPoolExecutor pool;

    private ExecutorPeer(int workers) {
        pool = new ScheduledThreadPoolExecutor(workers);
        pool.setRemoveOnCancelPolicy(true);
        pool.prestartAllCoreThreads();
    }

    public static void main(String[] arguments) {
        new ExecutorPeer(Integer.parseInt(arguments[2])).measureAndExit(arguments);
    }

    @Override
    Future<?> schedule(long delay) {
        return pool.schedule(TASK, delay, NANOSECONDS);
    }

    @Override
    boolean cancel(Future<?> timer) {
        return timer.cancel(false);
    }

    @Override
    void measureOther(String workload, int size) throws Exception {
        switch (workload) {
            case "lateness" -> measureLateness(size);
            case "slow" -> Driver.report("us", Driver.medianOfPasses(() -> burstPass(size)));
            default -> super.measureOther(workload, size);
        }
    }

    private void measureLateness(int periods) throws InterruptedException {
        Driver.Beats beats = new Driver.Beats(periods);
        long period = Driver.Beats.PERIOD;
        long start = System.nanoTime() + 2 * period;

        for (int i = 0; i < Driver.Beats.COUNT; i++) {
            int job = i;
            long first = start + i * period / Driver.Beats.COUNT;
            Runnable beat = () -> beats.record(job, first, System.nanoTime());
            pool.scheduleAtFixedRate(beat, first - System.nanoTime(), period, NANOSECONDS);
        }
        beats.awaitAndReport();
    }

    /** As in tickbox/slow.c. */
    private double burstPass(int size) throws InterruptedException {
        Callable<Void> slowTask = () -> {
            Driver.TALLY.add();
            Thread.sleep(1000);
            return null;
        };
        long due = System.nanoTime() + LEAD_TIME;
        Future<?> slow = null;

        Driver.TALLY.reset(size + 1L);
        for (int i = 0; i < size; i++) {
            if (i == SLOW_POSITION % size)
                slow = pool.schedule(slowTask, due - System.nanoTime(), NANOSECONDS);
            schedule(due - System.nanoTime());
        }
        Driver.TALLY.await();
        long elapsed = System.nanoTime() - due;

        Driver.verify(slow.cancel(true), "the slow job held up fast ones");
        return elapsed / 1000.0;
    }
}
