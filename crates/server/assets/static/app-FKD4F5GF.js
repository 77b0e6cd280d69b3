import"./chunk-OS36SG6D.js";
