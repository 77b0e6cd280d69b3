import{m as a,n as b,o as c}from"./chunk-GMPICFUK.js";import"./chunk-VHQACWU6.js";import"./chunk-JWJZYX7R.js";export{a as ARMING_MS,c as Approvals,b as approvalText};
