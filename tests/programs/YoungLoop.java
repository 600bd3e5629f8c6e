import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;

/** For each line, prints the nanoseconds that a young collection takes in the best of some batches. */
public class YoungLoop {
    static Object sink;

    static long collections() {
        long count = 0;
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            count += collector.getCollectionCount();
        }
        return count;
    }

    static double loop(int rounds) {
        long before = collections();
        long began = System.nanoTime();
        for (int i = 0; i < rounds; i++) {
            sink = new byte[100000];
        }
        return (double) (System.nanoTime() - began) / (collections() - before);
    }

    public static void main(String[] arguments) throws Exception {
        loop(5000);
        System.gc();
        System.out.println("ready");
        while (System.in.read() >= 0) {
            double best = Double.MAX_VALUE;
            for (int batch = 0; batch < 100; batch++) {
                best = Math.min(best, loop(200));
            }
            System.out.println(best);
        }
    }
}
