import io.netty.util.HashedWheelTimer;
import io.netty.util.Timeout;
import io.netty.util.TimerTask;
import java.util.concurrent.TimeUnit;

/**
 * Netty's HashedWheelTimer, with its default tick of 100 ms. Its calls only queue a request for the
 * wheel's thread, whose later work is not counted.
 */
final class NettyPeer extends Timers<Timeout> {
    private static final TimerTask TASK = timeout -> Driver.TALLY.add();

    private final HashedWheelTimer wheel = new HashedWheelTimer();

    public static void main(String[] arguments) {
        new NettyPeer().measureAndExit(arguments);
    }

    @Override
    void prepare() {
        wheel.start();
    }

    @Override
    Timeout schedule(long delay) {
        return wheel.newTimeout(TASK, delay, TimeUnit.NANOSECONDS);
    }

    @Override
    boolean cancel(Timeout timer) {
        return timer.cancel();
    }

    /** The queue is first in, first out, so it is empty once a last timer has fired. */
    @Override
    void settle() throws InterruptedException {
        Driver.TALLY.reset(1);
        schedule(0);
        Driver.TALLY.await();
    }
}
