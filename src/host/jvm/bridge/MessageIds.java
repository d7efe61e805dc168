package bora.bridge;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import jdk.internal.vm.annotation.Contended;

/**
 * A spout's pending message ids, each under a number that the tracker gives back.
 *
 * <p>They are kept in small pages that are never refilled. Storing young objects in one long-lived array
 * would cost a write barrier, and the collector's time, for every tuple.
 */
@Contended
final class MessageIds {
    /** Stands for the id of a tuple whose spout has been replaced. Nobody is told how that ends. */
    static final Object FORSAKEN = new Object();

    private static final int PAGE_BITS = 6;
    private static final int PAGE_SIZE = 1 << PAGE_BITS;

    private Object[][] pages = new Object[0][];
    /**
     * For a page in use, how many of its places have yet to be taken back. For a free one, the next free
     * page.
     */
    private int[] remaining = new int[0];
    private int firstFree;
    /** The next number to give out. At the start of a page, a new page is needed. */
    private int next;
    private long added;
    private long taken;

    int add(Object messageId) {
        if (next % PAGE_SIZE == 0) {
            next = newPage() << PAGE_BITS;
        }
        pages[next >>> PAGE_BITS][next & (PAGE_SIZE - 1)] = messageId;
        added++;
        return next++;
    }

    private int newPage() {
        if (firstFree == pages.length) {
            pages = Arrays.copyOf(pages, Math.max(16, pages.length * 2));
            remaining = Arrays.copyOf(remaining, pages.length);
            for (int page = firstFree; page < pages.length; page++) {
                remaining[page] = page + 1;
            }
        }
        int page = firstFree;
        firstFree = remaining[page];
        remaining[page] = PAGE_SIZE;
        pages[page] = new Object[PAGE_SIZE];
        return page;
    }

    Object take(int number) {
        int page = number >>> PAGE_BITS;
        Object messageId = pages[page][number & (PAGE_SIZE - 1)];
        pages[page][number & (PAGE_SIZE - 1)] = null;
        taken++;
        if (--remaining[page] == 0) {
            pages[page] = null;
            remaining[page] = firstFree;
            firstFree = page;
        }
        return messageId;
    }

    /** Returns those that are pending, and puts FORSAKEN in their places. */
    List<Object> forsakeAll() {
        List<Object> pending = new ArrayList<>();
        for (Object[] page : pages) {
            for (int i = 0; page != null && i < PAGE_SIZE; i++) {
                if (page[i] != null && page[i] != FORSAKEN) {
                    pending.add(page[i]);
                    page[i] = FORSAKEN;
                }
            }
        }
        return pending;
    }

    /** The tracker has forgotten them all. */
    void clear() {
        pages = new Object[0][];
        remaining = new int[0];
        firstFree = 0;
        next = 0;
        taken = added;
    }

    long added() {
        return added;
    }

    long size() {
        return added - taken;
    }
}
