import"./chunk-W2NWVWPO.js";
