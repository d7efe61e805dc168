# make run, or: make && bora run exchange.jar exchange.Exchange

BORA ?= ../../build/bora
STORM_HOME ?= ../../build/storm

exchange.jar: $(wildcard java/exchange/*.java)
	javac -proc:none -cp '$(STORM_HOME)/lib-worker/*' -d classes $^
	jar --create --file $@ -C classes .
	rm -r classes

.PHONY: run
run: exchange.jar
	$(BORA) run $< exchange.Exchange
